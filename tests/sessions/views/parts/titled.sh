# titled ID TITLE: stores a session with that title.
titled() {
    add_log "$1"
    jq -nc --arg title "$2" \
        '{type: "session/title", seq: 19, time: 1700000019000, data: {title: $title, messageSeqs: [], source: {kind: "user"}}}' |
        zstd -c >>"$ROOT/--tmp--/$1/session.v4.jsonl.zstd"
}
