# needs: fuse jq
add_log chat
sessionfs mount $MNT; tree >before
# shellcheck disable=SC2094 # That is the test.
rewrite() { jq "$@" $LOG >$LOG; }
fails rewrite -s .; has ':1:[0-9]+: json: .*jq -c' $MNT/errors
fails rewrite 'syntax error'
rewrite -c .; rewrite .
tree | cmp - before
is "$(jq -c '.[]' $MNT/rejected/$P/0001.jsonl)" "$(cat $LOG)"
