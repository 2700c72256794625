# needs: fuse rsync
add_log chat
add_log lost turns=1
stored_log chat turns=4 >longer
sessionfs mount $MNT; rsync -a $MNT/sessions/ backup
cp longer $STORED; rm -r $ROOT/--tmp--/lost; sleep 0.6
exits 23 rsync -a backup/ $MNT/sessions; has 'chat/session.v4.jsonl.*Bad message' err
has "^$LOG:20:1: events-dropped" $MNT/errors; cmp longer $STORED
cmp backup/*/lost/*.jsonl $MNT/sessions/*/lost/*.jsonl
