# needs: fuse
add_log chat poisoned
add_log old format=0 poisoned
sessionfs mount $MNT; tree >broken
sed -i "$MEND" $MNT/sessions/*/*/*.jsonl; tree >mended
sed -i s/answer/reply/ $LOG; cp $LOG newest
sessionfs undo; tree | cmp - mended
cmp newest $MNT/history/$P/0003.jsonl
exits 0 sessionfs undo; is "$(wc -l <out)" 2; tree | cmp - broken
exits 2 sessionfs undo; has 'nothing to undo' err
cp $MNT/history/$P/0003.jsonl $LOG; cmp newest $LOG
