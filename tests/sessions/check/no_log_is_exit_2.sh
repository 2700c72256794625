exits 2 sessionfs check; has 'holds no log' err
exits 2 sessionfs check nowhere; has 'no session in' err
exits 2 sessionfs check --harness 9.9; has '0.1.2rc1' err
