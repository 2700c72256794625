# needs: fuse
add_log chat
sessionfs mount $MNT
tail -s 0.1 -f $MNT/errors >followed &
fails sed -i 5d $LOG; eventually has ': seq: ' followed
fails sed -i 1d $LOG; eventually has ': header: ' followed
