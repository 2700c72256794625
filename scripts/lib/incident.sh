# shellcheck shell=bash
# A small store that DSH refuses: a search plugin wrote events of a type that it does not know.

# The line that mends it.
export MEND='/^{"type":"web\/brave-search-request"/s/{/{"ignorable":true,/'

# make_incident ROOT: two sessions in format 4, compressed unless zstd is missing.
make_incident() {
    make_session "$1" one-search "What is new in zstd?"
    make_session "$1" two-searches "How do FUSE mounts work?" "And without root?"
}

# make_session ROOT ID QUESTION…: a turn for each question, in frames as DSH appends them.
make_session() {
    local folder=$1/--tmp--/$2 seq=0 turn=0 now pack=(cat) log question step
    now=$(($(date +%s) * 1000 - 3600000))
    log=$folder/session.v4.jsonl
    if command -v zstd >/dev/null; then pack=(zstd -qc) log=$log.zstd; fi
    mkdir -p "$folder"
    printf '{"type":"session","version":4,"id":"%s","createdAt":%s,"cwd":"/tmp","isSeeded":false,"delegationDepth":0}\n' \
        "$2" "$now" | "${pack[@]}" >"$log"
    chmod 600 "$log"

    local append=',"surfaceOp":"append"' model='{"kind":"model","provider":"deepseek-official","model":"deepseek-v4-flash"}'
    for question in "${@:3}"; do
        turn=$((turn + 1)) step="\"turn\":$turn,\"step\":1"
        add_event turn/start "{\"turn\":$turn}"
        add_event step/start "{$step}"
        if [ "$turn" = 1 ]; then
            add_event system/message "{$step,\"message\":$(message system "Be brief." '{"kind":"system-prompt"}')}" "$append"
        fi
        add_event user/message "$(message user "$question" '{"kind":"user"}')" "$append"
        add_event web/brave-search-request "{\"query\":\"$question\"}"
        add_event assistant/message "{$step,\"message\":$(message assistant "Here is what I found." "$model"),\"stream\":[]}" "$append"
        add_event step/end "{$step}"
        add_event turn/end "{\"turn\":$turn,\"reason\":{\"kind\":\"completed\"}}"
    done
}

# add_event TYPE DATA [MEMBERS] and message ROLE TEXT SOURCE work on the variables of make_session.
add_event() {
    printf '{"type":"%s","seq":%s,"time":%s,"data":%s%s}\n' "$1" "$seq" "$((now + 1000 * seq))" "$2" "${3:-}" |
        "${pack[@]}" >>"$log"
    seq=$((seq + 1))
}

message() {
    printf '{"id":"%s","role":"%s","content":[{"type":"text","text":"%s"}],"source":%s}' "$1-$turn" "$1" "$2" "$3"
}
