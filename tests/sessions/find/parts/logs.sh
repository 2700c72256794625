export TZ=UTC

# rewrite ID FILTER [JQ OPTION…]: passes the rows after the header of a session's log through jq, as an array.
rewrite() {
    local log
    log=$(printf '%s\n' "$ROOT"/*/"$1"/session*.zstd | tail -n 1)
    zstd -dc "$log" >rows
    { sed -n 1p rows | zstd; sed 1d rows | jq -cs "${@:3}" "$2 | .[]" | zstd; } >"$log"
}

# titled ID TITLE [OPTION…]: as add_log, with a title that the user gave. Each is newer than the one before.
titled() {
    add_log "$1" "${@:3}"
    TITLED=$((${TITLED:-0} + 1))
    rewrite "$1" '. + [{type: "session/title", seq: length, time: (1700001000000 + 1000 * $later),
        data: {title: $title, messageSeqs: [], source: {kind: "user"}}}]' --arg title "$2" --argjson later $TITLED
}

# says ID OLD NEW: a message of that session has the text NEW in place of OLD.
says() { rewrite "$1" 'walk(if . == $old then $new else . end)' --arg old "$2" --arg new "$3"; }

# header ID FILTER: passes its header through jq.
header() {
    local log
    log=$(printf '%s\n' "$ROOT"/*/"$1"/session*.zstd | tail -n 1)
    zstd -dc "$log" >rows
    { sed -n 1p rows | jq -c "$2" | zstd; sed 1d rows | zstd; } >"$log"
}

# listed FILTER [ARGUMENT…]: that of each object of `ls --json`, joined by spaces.
listed() { sessionfs ls --json "${@:2}" | jq -r "$1" | paste -sd ' '; }
