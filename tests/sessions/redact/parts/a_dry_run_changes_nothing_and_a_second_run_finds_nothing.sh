cp $STORED $STORED.bak; tree >before
exits 0 sessionfs redact --from secrets --dry-run; has 'bak: would redact 10 places' out
tree | cmp - before; test ! -e $STATE
sessionfs redact --from secrets $STORED; cmp <(sessionfs cat $STORED) <(sessionfs cat $STORED.bak)
tree >before
exits 1 sessionfs redact --from secrets; has 'line 1 of the list was found nowhere' err
tree | cmp - before
