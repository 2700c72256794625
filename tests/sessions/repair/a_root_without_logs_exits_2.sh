exits 2 sessionfs repair; has 'holds no log' err
