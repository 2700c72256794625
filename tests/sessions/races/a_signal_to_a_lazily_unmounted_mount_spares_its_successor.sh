# needs: fuse
add_log chat
serve; exec 7<$LOG
sessionfs unmount --lazy $MNT; sessionfs mount $MNT 7<&-
kill $SERVER; wait $SERVER; has answer $LOG
