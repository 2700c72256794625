# needs: fuse
add_log chat
sessionfs mount $MNT; cp $LOG old; sed 's/answer 2/reply/' old >new; cp $STORED original
cp new $LOG; cp $STORED wanted; sessionfs undo
for habit in 'sed 1s/^/\xEF\xBB\xBF/' 'sed s/$/\r/' 'sed G' 'sed 1i\\t' 'sed s/$/\x20\t/' 'sed s/^/\x20/' 'head -c -1'; do
    $habit old >$LOG; cmp original $STORED
    $habit new >$LOG; cmp wanted $STORED; sessionfs undo
    sessionfs edit $STORED -- $habit new; cmp wanted $STORED; sessionfs undo
done
sed 's/answer 2/reply/; s/$/\r/' $FRAMES/000004.jsonl | head -c -2 >frame; cp frame $FRAMES/000004.jsonl; cmp wanted $STORED
