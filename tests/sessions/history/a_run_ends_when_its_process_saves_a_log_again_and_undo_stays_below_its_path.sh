# needs: fuse
add_log chat
add_log other turns=1
sessionfs mount $MNT
sed -i 's/answer 1/&!/' $LOG $LOG $MNT/sessions/*/other/*.jsonl
sessionfs undo $(dirname $STORED)
has 'answer 1!"' $LOG; has 'answer 1!"' $MNT/sessions/*/other/*.jsonl
