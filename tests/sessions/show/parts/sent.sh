# context_is_sent VERDICTS: for each session of `oracle --resume --sent`, `show --context` has the texts, thoughts
# and calls that the model got, in their order, and the model got nothing else before the oracle's own prompt.
# Releases differ in what they put between two blocks, so newlines do not count.
context_is_sent() {
    local path count=0
    while read -r path; do
        jq -c --arg path "$path" 'select(.path == $path) | [.sent[] | select(.role != "system")
            | (.reasoning_content // empty), (.content | strings), (.content | arrays | .[]
                | .thinking // .text // .name // (.content | map(.text) | join("\n"))),
              (.tool_calls // [] | .[].function.name)]
            | map(select(. != "")) | .[:rindex("Are you still there?")] | join("") | gsub("\n"; "")' "$1" >theirs
        sessionfs show --context --json "$path" >entries
        jq -cs 'map(select(.kind != "system") | if .kind == "call" then .subject else .text end | select(. != ""))
            | join("") | gsub("\n"; "")' entries >ours
        diff theirs ours
        count=$((count + 1))
    done < <(jq -r .path "$1")
    is "$((count > 0))" 1
}
