# Fixtures that are the usual log of three turns, changed by jq. Each function takes the array of its rows.
FIXTURES='
def format: .[0].version;
def text($words): {type: "text", text: $words};
def at($words): first(.[] | select(.surfaceOp and (tojson | contains($words)))).seq;
def add($type; $data; $more): . + [{type: $type, seq: (length - 1), time: 1700000099000, data: $data} + $more];
def replacing($first; $last):
    {sourceEventSeqs: [.[] | select(.surfaceOp and .seq >= $first and .seq <= $last).seq],
     surfaceOp: ({op: "replace"} + if format < 3 then {start: $first, end: $last} else {startSeq: $first, endSeq: $last} end)};
def prompt($content): {id: "p\(length)", role: "user", content: $content, source: {kind: "user"}};
def reply($content):
    {turn: 4, step: 1, message: {id: "r\(length)", role: "assistant", content: $content, source: {kind: "model", provider: "deepseek-official", model: "m"}}}
    + if format < 2 then {} else {stream: []} end;
def result($id; $content):
    {toolCallId: $id, content: $content, isError: false} as $result
    | {turn: 4, step: 1, message: ({id: "t\(length)", source: {kind: "tool", callId: $id}}
       + if format < 4 then {role: "user", content: [{type: "tool-result"} + $result]} else {role: "tool"} + $result end)};
def streamed($content):
    [$content | to_entries[] | {type: "block-start", index: .key, blockType: .value.type}, {type: "block-end", index: .key, block: .value}] as $chunks
    | if format < 2
      then (length - 1) as $first | reduce $chunks[] as $chunk (.; add("assistant/chunk"; {turn: 4, step: 1, chunk: $chunk}; {}))
           | add("assistant/message"; reply($content); {surfaceOp: "append", sourceEventSeqs: [range($first; length - 1)]})
      else add("assistant/message"; reply($content) + {stream: [{type: "chunk", time: 5, chunk: $chunks[]}]}; {surfaceOp: "append"}) end;
def call($id; $arguments): {type: "tool-call", id: $id, name: "bash", arguments: $arguments};
# A fourth turn. Each call in the reply gets a result with $output.
def turn($prompt; $reply; $output):
    add("turn/start"; {turn: 4}; {}) | add("step/start"; {turn: 4, step: 1}; {})
    | add("user/message"; prompt($prompt); {surfaceOp: "append"}) | streamed($reply)
    | reduce ($reply[] | select(.type == "tool-call")) as $call (.;
        add("tool/call"; {turn: 4, step: 1, callId: $call.id, name: $call.name, arguments: $call.arguments}; {})
        | add("tool/result"; result($call.id; [text("output of \($call.id)")] + $output); {surfaceOp: "append"}))
    | add("step/end"; {turn: 4, step: 1}; {}) | add("turn/end"; {turn: 4, reason: {kind: "completed"}}; {});
'

# edited_text ID FORMAT FILTER. HALF in a string becomes half of a surrogate pair, which jq cannot write.
edited_text() {
    stored_log "$1" "format=$2" plain | jq -cs "$FIXTURES $3 | .[]" | sed 's/HALF/\\ud83c/g'
}

# compress: stores text as the harness needs it, with the header in a frame of its own.
compress() {
    local header
    IFS= read -r header
    printf '%s\n' "$header" | zstd -q
    zstd -q
}

# add_edited ID FORMAT FILTER
add_edited() {
    local log=$ROOT/--tmp--/$1/session.v$2.jsonl.zstd
    mkdir -p "${log%/*}"
    edited_text "$@" | compress >"${log/.v0./.}"
    touch -d 2020-01-01 "${log/.v0./.}"
}

# judge OPTION…: every session runs a turn with the strict model. `sent ID` then prints what that got.
judge() {
    harness oracle --resume --strict --sent "$@" "$ROOT" >verdicts || { jq -c '[.id, .error // .list_error]' verdicts >&2 && return 1; }
}
sent() { jq -c --arg id "$1" 'select(.id == $id).sent' verdicts; }
