# needs: fuse flock
add_log chat
sessionfs mount $MNT
exec 3>>$LOG 4>>$LOG
flock 3; exits 1 flock -n 4; exits 1 flock -s -w 0.2 $LOG true
exec 3>&-; flock -n 4; flock -u 4; flock -n $LOG true
