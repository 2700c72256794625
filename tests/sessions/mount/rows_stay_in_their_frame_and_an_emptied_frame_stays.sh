# needs: fuse
add_log chat
sessionfs mount --rules json $MNT
cat $FRAMES/000004.jsonl >fourth
sed -i d $FRAMES/000003.jsonl
sed -i '1i{"first":1}' $FRAMES/000005.jsonl
printf '{"last":1}' >>$FRAMES/000005.jsonl
is "$(wc -l $FRAMES/* | awk '{print $1}' | xargs)" "1 4 3 0 3 5 3 19"
cmp fourth $FRAMES/000004.jsonl
cat $FRAMES/* | cmp - $LOG
fails cp fourth $FRAMES/000007.jsonl; has 'frames cannot be added' $MNT/errors
