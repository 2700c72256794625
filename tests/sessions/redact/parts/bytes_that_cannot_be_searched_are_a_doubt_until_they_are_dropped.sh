cp $STORED before
exits 1 sessionfs redact --from secrets --dry-run; has 'cannot be ruled out in [0-9]+ unfinished' err
exits 1 sessionfs redact --from secrets $STORED; cmp $STORED before
exits 0 sessionfs redact --from secrets --drop-unreadable
