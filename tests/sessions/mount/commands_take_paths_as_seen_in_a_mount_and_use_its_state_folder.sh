# needs: fuse
add_log chat
sessionfs mount --state-dir elsewhere $MNT
sessionfs cat $LOG | cmp - $LOG
sessionfs edit $FRAMES -- sed s/answer/reply/
sessionfs cat $MNT/history/$P/0001.jsonl >old; has answer old
(cd $MNT/sessions; sessionfs undo ./--tmp--)
cmp old $LOG; test ! -e $STATE
