# needs: jq
add_log chat
add_log other
sessionfs edit $STORED -- sed s/answer/reply/; tree >first
# As if the clock had been years ahead.
receipt=$STATE/history/$STORED/0001.json
jq -c '.time = "2090-01-01T00:00:00Z" | if .order then .order = 3786912000000000 else . end' $receipt >ahead; cp ahead $receipt
echo 3786912000000000 >$STATE/ORDER
for _ in with without; do
    sessionfs edit $ROOT/--tmp--/other -- sed s/answer/reply/
    sessionfs undo; tree | cmp - first
    rm $STATE/ORDER
done
