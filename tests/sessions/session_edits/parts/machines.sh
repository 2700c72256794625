# Two machines, a and b. Each has a home and a state folder of its own, and starts with the sessions in $ROOT.
two_machines() {
    local machine
    for machine in a b; do mkdir -p $machine/home && cp -a "$DSH_HOME/." $machine/home; done
}

# Gives both machines the session `compacted`. Its rows are in the file rows, a's log is $stored, and the compaction
# begins on the line $start.
two_machines_with_a_compaction() {
    add_recording --only compacted
    two_machines
    stored=$(log_of a compacted)
    zstd -dc "$stored" >rows
    start=$(grep -n -m 1 '"compaction/start"' rows | cut -d : -f 1)
    export stored start
}

# on MACHINE COMMAND…
on() { DSH_HOME=$PWD/$1/home ROOT=$PWD/$1/home/sessions XDG_STATE_HOME=$PWD/$1/state "${@:2}"; }

log_of() { printf '%s\n' "$1"/home/sessions/*/"$2"/session*.zstd | tail -n 1; }
ids() { (cd "$1"/home/sessions && printf '%s\n' */* | cut -d / -f 2); }
twin() { ids "$1" | grep '^session-'; }

# turn_rows MACHINE ID WORD prints the rows of a next turn with the prompt WORD, as DSH writes them.
turn_rows() {
    zstd -dc "$(log_of "$1" "$2")" | jq -cs --arg word "$3" --arg id "$(md5sum <<<"$3" | cut -c 1-12)" --argjson now "$(date +%s%3N)" '
        .[0].version as $format | (length - 1) as $seq | (map(select(.type == "turn/start")) | length + 1) as $turn
        | {id: "ask-\($id)", role: "user", content: [{type: "text", text: $word}], source: {kind: "user"}} as $prompt
        | {kind: "model", provider: "deepseek-official", model: "deepseek-v4-flash"} as $model
        | {id: "reply-\($id)", role: "assistant", content: [{type: "text", text: "Noted."}], source: $model} as $reply
        | [{type: "agent/inbox/spliced", data: {target: "next-turn", start: 0, inserted: [$prompt]}},
           {type: "turn/start", data: {$turn}},
           {type: "agent/inbox/spliced", data: {target: "next-turn", start: 0, removedCount: 1, inserted: []}},
           {type: "step/start", data: {$turn, step: 1}},
           {type: "user/message", data: $prompt, surfaceOp: "append"},
           {type: "assistant/message", surfaceOp: "append",
            data: ({$turn, step: 1, message: $reply} + if $format >= 2 then {stream: []} else {} end)},
           {type: "step/end", data: {$turn, step: 1}},
           {type: "turn/end", data: {$turn, reason: {kind: "completed"}}}]
        | to_entries[] | {type: .value.type, seq: ($seq + .key), time: ($now + .key)} + .value'
}

# append MACHINE ID adds the rows on its input to that log.
append() { zstd -q >frame && cat frame >>"$(log_of "$1" "$2")"; }

# go_on MACHINE ID WORD… adds a turn for each word.
go_on() {
    local word
    for word in "${@:3}"; do turn_rows "$1" "$2" "$word" | append "$1" "$2"; done
}

# prompts MACHINE ID prints the last word of each prompt, and conversations MACHINE does so for every session.
prompts() {
    zstd -dc "$(log_of "$1" "$2")" |
        jq -r 'select(.type == "user/message" and .data.source.kind == "user") | .data.content[0].text | split(" ")[-1]' |
        paste -sd ' '
}
conversations() {
    local id
    for id in $(ids "$1"); do prompts "$1" "$id"; done | LC_ALL=C sort | paste -sd '|'
}

# The files of a machine's home, apart from the cache that is derived from its logs.
files() { tree "$1/home" | grep -v ' ./storages/'; }

# update TO FROM [OPTION…] must succeed. What it prints is in the file said.
update() { exits 0 on "$1" sessionfs import --update "$2/home" "${@:3}" && cat out err >said; }

# Both homes are sound, and another round of updates changes no byte of either.
stay_still() {
    local before
    before=$(tree a/home && tree b/home)
    update b a && lacks 'takes this back' said
    update a b && lacks 'takes this back' said
    is "$(tree a/home && tree b/home)" "$before"
    exits 0 on a sessionfs check
    exits 0 on b sessionfs check
}
