# needs: fuse
add_log chat
stored_log chat turns=4 from_frame=7 >appended
sessionfs mount --allow-drop --rules json $MNT
sed s/answer/reply/ $LOG >$LOG.edited
sed s/nothing// $LOG >$LOG.same
sed s/answer/reply/ $FRAMES/000002.jsonl >$FRAMES/edited
cat appended >>$STORED; cp $STORED grown
fails mv $LOG.edited $LOG; has 'Stale file handle' err; has ': stale: the log grew' $MNT/errors
fails mv $FRAMES/edited $FRAMES/000002.jsonl
mv $LOG.same $LOG
cmp grown $STORED
is "$(wc -l <$MNT/errors)" 2
