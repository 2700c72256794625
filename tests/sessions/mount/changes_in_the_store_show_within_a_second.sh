# needs: fuse
add_log chat
stored_log chat turns=4 >longer
sessionfs mount $MNT
ls -lR $MNT >/dev/null; cat $LOG >/dev/null
cp longer $STORED; mkdir $ROOT/--tmp--/new
sleep 1
has 'answer 4' $LOG; test -d $MNT/sessions/--tmp--/new; test -f $FRAMES/000008.jsonl
rm -r $ROOT/--tmp--/chat
sleep 1
is "$(ls $MNT/sessions/--tmp--)" new; test ! -e $(dirname $LOG)
