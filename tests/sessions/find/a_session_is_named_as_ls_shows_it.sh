add_log chat
exits 0 sessionfs ls; has 'question 1' out
exits 0 sessionfs fork 'QUESTION 1' 1-2; has '^Using .*\(chat\)' err
exits 2 sessionfs show 'question 1'
has '^  chat  question 1  /tmp  .*  3 turns$' err; has '^  session-.*  2 turns  fork$' err
