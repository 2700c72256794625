# add_subagent ID PARENT [OPTION…]
add_subagent() {
    add_log "$1" "${@:3}"
    sessionfs edit "$ROOT/--tmp--/$1" -- sed "1s/}$/,\"parentSession\":\"$2\",\"origin\":\"subagent\"}/" >out
}

# header LOG FILTER
header() { sessionfs cat "$1" 2>/dev/null | jq -rn "[inputs][0] | $2"; }

folders() { (cd "$ROOT" && printf '%s\n' */*) | LC_ALL=C sort | paste -sd ' '; }
