# needs: jq python3
anonymize() {
    exits 0 sessionfs export --anonymize "$1" -o "$2.zip"
    rm -rf "$2"
    python3 -m zipfile -e "$2.zip" "$2"
    sessionfs cat "$2"/sessions/*/*/* >"$2.text"
}

add_log chat poisoned
anonymize chat one
has 'the copy is broken \(unknown-type\), like the original' out
has 'unknown event types: web/brave-search-request$' out
has 'does not hide sizes, times or the shape' out
is "$(jq -c . one/sessionfs-export.json)" '{"anonymized":true,"logs":{}}'
sessionfs repair one >out
sessionfs check one >out

# Two exports share no filler.
anonymize chat two
fillers() { grep -oE '[b-df-hj-np-tv-xz]{12}' "$1" | sort -u; }
(($(fillers one.text | wc -l) > 5))
is "$(comm -12 <(fillers one.text) <(fillers two.text))" ''

# Equal texts stay equal, a common start does not show, and neither do the lengths of the stream pieces.
rm -r "$ROOT/--tmp--/chat"
add_log chat plain
jq -c 'walk(if . == "question 1" or . == "question 2" then "the very same start" elif . == "question 3"
        then "the very same start, and more" elif . == "answer 1" then "I am extraordinarily \ud83d\ude00" else . end)
    | if .type == "assistant/message" and .data.turn == 1 then .data.stream = [{type: "text-chunks", time0: 1, index: 0,
        dt: [0, 0, 0], texts: ["I", " am", " extraordinarily ", "\ud83d\ude00"]}] else . end
    | if .type == "turn/end" and .data.turn == 3 then .data.reason = {kind: "error", error: {code: "INVALID_REQUEST", status: 400,
        message: "For ana, the maximum context length is 9 tokens (7 in the messages, 3 in the completion)"}} else . end' "$STORED" >text
cp text "$STORED"
anonymize chat three
has 'the copy is stuck \(context-window\), like' out; has 'error codes: INVALID_REQUEST$' out
is "$(jq -sc '[.[] | select(.type == "user/message").data.content[0].text] | [.[0] == .[1], .[1][:6] == .[2][:6]]' three.text)" '[true,false]'
is "$(jq -c '.data | select(.stream[0].texts) | .stream[0].texts as $pieces
    | [($pieces | add) == .message.content[0].text, ($pieces | map(length))]' three.text)" '[true,[6,6,6,7]]'
jq -c '.data.reason.error // empty' three.text >error
has '"code":"INVALID_REQUEST","status":400' error; has '3 in the completion.*context length is 9 ' error; lacks 'ana|tokens|7' error

# The cause of this fault lies outside the log.
rm -r "$ROOT/--tmp--/chat"
mkdir -p "$ROOT/--no-such-place--/chat"
stored_log chat plain | sed '1s|"/tmp"|"/no/such/place"|' >"$ROOT/--no-such-place--/chat/session.v4.jsonl"
anonymize chat four
has 'the verdict differs: this log is stuck \(cwd\), and its copy is sound' err

# A log under a name that DSH does not read gives no empty zip, and the way out works.
mkdir "$ROOT/--tmp--/renamed"; stored_log renamed >"$ROOT/--tmp--/renamed/mine.jsonl.zstd"
exits 2 sessionfs export --anonymize "$ROOT/--tmp--/renamed/mine.jsonl.zstd" -o five.zip
has 'copy the log out of the root' err; test ! -e five.zip
cp "$ROOT/--tmp--/renamed/mine.jsonl.zstd" .; anonymize mine.jsonl.zstd five; has 'copy of 1 session' out
