# needs: fuse
add_log chat
add_log other turns=1
stored_log chat turns=4 from_frame=7 >appended
sessionfs mount $MNT; tree >original
sed -i s/answer/reply/ $MNT/sessions/*/*/*.jsonl
cat appended >>$STORED; tree >grown
exits 1 sessionfs undo; has 'events-dropped.*--allow-drop' err; tree | cmp - grown
sessionfs undo --allow-drop; tree | cmp - original
has 'answer 4' $MNT/history/$P/0002.jsonl
