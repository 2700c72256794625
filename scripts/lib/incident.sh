# shellcheck shell=bash
# A small store with the two kinds of trouble, for the demo and the README. Its logs are in format 4, and
# compressed unless zstd is missing.

# The line that mends what a plugin wrote.
export MEND='/^{"type":"web\/brave-search-request"/s/{/{"ignorable":true,/'

# make_incident ROOT: two sessions that DSH refuses, as a search plugin wrote events of a type that it does not know.
make_incident() {
    make_session "$1" one-search "News of zstd" 3 search "What is new in zstd?"
    make_session "$1" two-searches "FUSE without root" 2 search "How do FUSE mounts work?" search "And without root?"
}

# make_overflow ROOT: a session that opens, and whose turns fail since more was pasted than the model takes.
make_overflow() {
    local paste
    paste=$(awk 'BEGIN { for (n = 1; n <= 300000; n++) printf "quince %d: 310 g\\n", n }')
    make_session "$1" 5f3a9c1e "Quince harvest" 1 reply "When are quinces ripe?" \
        refusal "Add these up: $paste" refusal "Are you still there?"
}

# make_session ROOT ID TITLE HOURS_AGO [KIND PROMPT]…: a turn for each prompt, in frames as DSH appends them.
make_session() {
    local folder=$1/--tmp--/$2 title=$3 seq=0 turn=0 now pack=(cat) log step
    now=$((($(date +%s) - $4 * 3600 - 60) * 1000))
    log=$folder/session.v4.jsonl
    if command -v zstd >/dev/null; then pack=(zstd -qc) log=$log.zstd; fi
    mkdir -p "$folder"
    printf '{"type":"session","version":4,"id":"%s","createdAt":%s,"cwd":"/tmp","isSeeded":false,"delegationDepth":0}\n' \
        "$2" "$now" | "${pack[@]}" >"$log"
    chmod 600 "$log"

    local append=',"surfaceOp":"append"' model='"provider":"deepseek-official","model":"deepseek-v4-flash"'
    shift 4
    while [ $# != 0 ]; do
        turn=$((turn + 1)) step="\"turn\":$turn,\"step\":1"
        add_event turn/start "{\"turn\":$turn}"
        add_event step/start "{$step}"
        if [ "$turn" = 1 ]; then
            add_event system/message "{$step,\"message\":$(message system "Be brief." '{"kind":"system-prompt"}')}" "$append"
        fi
        add_event user/message "$(message user "$2" '{"kind":"user"}')" "$append"
        "turn_$1" "$2"
        shift 2
    done
    add_event session/title "{\"title\":\"$title\",\"messageSeqs\":[],\"source\":{\"kind\":\"user\"}}"
}

# The rest works on the variables of make_session. Each turn_KIND PROMPT adds what follows the prompt.

turn_search() {
    add_event web/brave-search-request "{\"query\":\"$1\"}"
    add_reply "Here is what I found."
    end_turn '"completed"'
}

turn_reply() {
    add_event request/header "{\"header\":{\"config\":{$model}},\"reason\":\"initial\"}"
    add_event request/context "{$model,\"contextWindow\":1000000}"
    add_reply "In October, once they smell sweet."
    end_turn '"completed"'
}

turn_refusal() {
    end_turn '"error","error":{"message":"This model'\''s maximum context length is 1048576 tokens.","code":"CONTEXT_WINDOW_EXCEEDED"}'
}

# add_reply TEXT
add_reply() {
    local reply usage='"usage":{"inputTokens":8400,"outputTokens":120}'
    reply=$(message assistant "$1" "{\"kind\":\"model\",$model}")
    add_event assistant/message "{$step,\"message\":$reply,$usage,\"stream\":[]}" "$append"
}

# end_turn KIND
end_turn() {
    add_event step/end "{$step}"
    add_event turn/end "{\"turn\":$turn,\"reason\":{\"kind\":$1}}"
}

# add_event TYPE DATA [MEMBERS]
add_event() {
    printf '{"type":"%s","seq":%s,"time":%s,"data":%s%s}\n' "$1" "$seq" "$((now + 1000 * seq))" "$2" "${3:-}" |
        "${pack[@]}" >>"$log"
    seq=$((seq + 1))
}

# message ROLE TEXT SOURCE
message() {
    printf '{"id":"%s","role":"%s","content":[{"type":"text","text":"%s"}],"source":%s}' "$1-$turn" "$1" "$2" "$3"
}
