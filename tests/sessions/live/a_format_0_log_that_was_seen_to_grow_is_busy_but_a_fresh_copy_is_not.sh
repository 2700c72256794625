# needs: fuse
add_log chat format=0
stored_log chat format=0 turns=4 from_frame=7 >appended
sessionfs mount $MNT
sed -i 's/answer 1/reply 1/' $LOG
cat appended >>$STORED
fails sed -i s/answer/reply/ $LOG; has ': busy: .*takes no lock' $MNT/errors
touch -d '1 minute ago' $STORED
sed -i s/answer/reply/ $LOG
