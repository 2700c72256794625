# Seqs 3 to 7 are the chunks of a format 0 reply, which is on line 10. Line 16 replaces the two messages.
add_log chat format=0 turns=0 plain
row() { echo "{\"type\":\"$1\",\"seq\":$((seq++)),\"time\":1,\"data\":$2${3:-}}"; }
chunk() { row assistant/chunk "{\"turn\":1,\"step\":1,\"chunk\":$1}"; }
message() { echo "{\"id\":\"$1\",\"role\":\"$2\",\"content\":[{\"type\":\"text\",\"text\":\"$3\"}],\"source\":$4}"; }
seq=0 append=',"surfaceOp":"append"' model='{"kind":"model","provider":"p","model":"m"}'
{
    cat $STORED
    row turn/start '{"turn":1}'; row step/start '{"turn":1,"step":1}'
    row user/message "$(message one user question '{"kind":"user"}')" "$append"
    for piece in a b c d; do chunk "{\"type\":\"text-delta\",\"index\":0,\"text\":\"$piece\"}"; done
    chunk '{"type":"finish","reason":{"kind":"stop"}}'
    row assistant/message "{\"turn\":1,\"step\":1,\"message\":$(message two assistant abcd "$model")}" "$append,\"sourceEventSeqs\":[[3,7]]"
    row step/end '{"turn":1,"step":1}'; row turn/end '{"turn":1,"reason":{"kind":"completed"}}'
    row turn/start '{"turn":2}'; row step/start '{"turn":2,"step":1}'
    row user/message "$(message three user again '{"kind":"user"}')" "$append"
    row user/message "$(message four user summary '{"kind":"user"}')" ',"surfaceOp":{"op":"replace","start":2,"end":13},"sourceEventSeqs":[2,8,13]'
    row step/end '{"turn":2,"step":1}'; row turn/end '{"turn":2,"reason":{"kind":"completed"}}'
} >sound
store() { sed "$1" sound >$STORED; touch -d yesterday $STORED; }
store ''; sessionfs check

# hidden FIRST SECOND: the second fault is refused beside the first, and either can be mended while the other stays.
hidden() {
    store "$1"; exits 1 sessionfs check
    exits 1 sessionfs edit $STORED -- sed "$2"; sed "$1" sound | cmp - $STORED
    sessionfs edit $STORED -- sed s/question/request/
    for left in "$1" "$2"; do
        store "$1; $2"; sed "$left" sound >text; sessionfs edit $STORED --from text
    done
}
for chunk in '6s|assistant/chunk|acme/note|' '6s/}$//' '6s/"seq":4/"seq":[4]/' '6s/"turn":1/"turn":9/'; do
    hidden "$chunk" '10s/\[3,7\]/[3,6]/'
    hidden "$chunk" '10s/\[3,7\]/[2,7]/'
done
hidden '11s/}$//' '16s/\[2,8,13\]/[2,7,13]/'
hidden '16s/\[2,/[1,/' '16s/,13\]/,12]/'
hidden '16s/\[2,/["x",/' '16s/,13\]/,"y"]/'
hidden '2s|turn/start|acme/note|' '3s/"turn":1/"turn":4/'

# Codex leaves out a row for any one of its faults.
id=01a2b185-c100-7000-8000-000000000001 time='"timestamp":"2026-01-02T03:04:05.000Z"'
rollout=$PWD/rollout-2026-01-02T03-04-05-$id.jsonl
echo "{$time,\"type\":\"session_meta\",\"payload\":{\"id\":\"$id\",$time,\"cwd\":\"/tmp\",\"originator\":\"o\",\"cli_version\":\"1\"}}" >$rollout
echo "{$time,\"type\":\"response_item\",\"payload\":{\"type\":\"function_call\",\"name\":7,\"arguments\":\"{}\",\"call_id\":\"c\"}}" >>$rollout
touch -d yesterday $rollout
exits 1 sessionfs edit $rollout -- sed 's/"call_id":"c"/"call_id":8/'; has 'rollout-row: payload.call_id' err
