# needs: fuse jq
add_log chat
tree >original; old=$STORED
sessionfs edit $STORED -- sed s/answer/reply/
mkdir new; sessionfs move $STORED $PWD/new; use chat
is "$(sessionfs history --json $STORED | jq -r .action | head -n 2 | xargs)" "save move"
sessionfs mount $MNT; has 'answer 1' $MNT/history/$P/0001.jsonl

sessionfs undo $STORED; test -f $old; test ! -e "$(dirname $STORED)"
use chat; has 'answer 1' $MNT/history/$P/0001.jsonl
sessionfs undo $STORED; tree | cmp - original
