add_log chat
tree >before
exits 1 sessionfs edit $STORED -- sh -c 'sed s/answer/reply/; exit 3'; has 'exit status: 3' err
exits 2 sessionfs edit $STORED -- no-such-filter; has 'cannot run the filter' err
tree | cmp - before
