# needs: fuse
add_log chat
lock=$(dirname $STORED)/session.lock; touch $lock; inode=$(stat -c %i $lock)
sessionfs mount $MNT; tree >before
folder=$(dirname $LOG); mkdir $MNT/sessions/--tmp--/other
rm $LOG; test ! -e $LOG
eventually has "not-deleted: .*sessionfs quarantine $STORED" $MNT/errors
test -f $LOG
for move in "$LOG $MNT/sessions/--tmp--/other/" "$LOG $folder/session.v3.jsonl" "$folder $folder.bak" \
    "$MNT/sessions/--tmp-- $MNT/sessions/--other--"; do
    fails mv $move; has 'Operation not permitted' err
done
fails rm -r $folder; eventually test -f $LOG
rm -f $folder/session.lock; touch $folder/session.lock $folder/x; mv $folder/x $folder/session.lock
is "$(stat -c %i $lock)" $inode
tree | cmp - before
