# needs: fuse
add_log chat
sessionfs mount $MNT
echo note >$LOG.txt; is "$(cat $ROOT/$P.txt)" note; rm $LOG.txt
echo note >$FRAMES/note; is "$(cat $FRAMES/note)" note
mkdir -p $MNT/sessions/--tmp--/a/b; echo 1 >$MNT/sessions/--tmp--/a/x.jsonl
mv $MNT/sessions/--tmp--/a $MNT/sessions/--tmp--/c; is "$(cat $MNT/sessions/--tmp--/c/x.jsonl)" 1
fails mv $MNT/sessions/--tmp--/c $MNT/sessions/c
rm -r $MNT/sessions/--tmp--/c
fails cp $LOG $MNT/sessions/--tmp--/copy.jsonl; has 'stop every session from being listed' $MNT/errors
fails cp $STORED $(dirname $LOG)/session.v5.jsonl.zstd
fails cp $LOG $(dirname $LOG)/session.v3.jsonl; has 'header-path' $MNT/errors
fails cp -r $(dirname $LOG) $(dirname $LOG).bak
touch $(dirname $LOG).bak/session.lock; rm -r $(dirname $LOG).bak
is "$(find $ROOT -type f)" $STORED
