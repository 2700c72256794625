# needs: harness jq zstd
source "$PARTS/conversation.sh"
format=4 model=deepseek-flash
# The addition of a tool is sent only while DSH has that very tool, so `read` is the real one.
add_recording --only chat
zstd -dc "$STORED" | jq -s '[.[].data.header.tools[]? | select(.name == "read")][0]' >real-tool

# request TOOL…: the header of a request with these tools.
request() {
    local tools
    tools=$(jq -c '. as $real | $ARGS.positional | map($real + {name: .}) | select(. != [])' --args "$@" <real-tool)
    row request/header "{\"header\":{\"config\":{\"provider\":\"deepseek-official\",\"model\":\"$model\"}${tools:+,\"tools\":$tools}},\"reason\":\"${reason:-change}\"}"
}
prompt() { user "$(text "question $turn")"; }
new_prompt() { system "$(text 'Be very brief.')"; }
blanked() { prompt && user '[]' '{"kind":"plugin:acme"}' "$(replacing $((next_seq - 1)))"; }
developer() { in_step developer "$1" '{"kind":"tool-registry"}' "${2:-}"; }
add_tool() { request acme read && developer '[{"type":"tool-addition","toolName":"read"}]' ",\"headerSeq\":$((next_seq - 1))"; }

# log NAME COMMANDS: three turns. The commands write what comes before the reply of the second.
log() {
    begin_log "logs/$1"
    begin_turn; prompt; reason=initial request acme; end_turn
    begin_turn; eval "$2"; end_turn
    whole_turn
}
log fails-blanked 'new_prompt; blanked'
log fails-no-prompt new_prompt
log fails-added-tool add_tool
log fails-developer-text 'user "$(text "")"; developer "$(text Mind.)"'
log fails-empty-update 'system "$(text "")"; prompt'
log fails-not-text 'system "[{\"type\":\"reasoning\",\"text\":\"Hm.\"}]"; prompt'
log runs-with-prompt 'new_prompt; prompt; add_tool'
log runs-emptied 'system []; blanked'
log runs-older-series 'add_tool; reason=series request acme read'
log runs-removed-tool 'request; developer "[{\"type\":\"tool-removal\",\"toolName\":\"acme\"}]"'
format=3 log fails-upgraded new_prompt
is "$(states logs/fails-* | cut -d ' ' -f 2- | sed 's/empty-content //' | uniq -c | xargs)" '7 stuck system-update'
is "$(states logs/runs-* | cut -d ' ' -f 2- | uniq -c | xargs)" '4 sound'

for root in logs/fails-*; do cp -R "$root" "${root/fails/runs-mended}"; done
exits 0 sessionfs repair logs/runs-mended-*

# Whichever turn `hide` or `drop` takes out, each update still follows a prompt.
for command in hide drop; do
    for number in 1 2 3; do
        cp -R logs/runs-with-prompt logs/runs-$command-$number
        exits 0 sessionfs $command logs/runs-$command-$number/*/chat $number
    done
done
exits 0 sessionfs check logs/runs-*

exits 1 harness oracle --resume --strict --sent --model deepseek-flash logs/*
is "$(jq -r '.root[5:9] + " " + (.stage // "ok")' out | sort | uniq -c | xargs)" '7 fail turn 17 runs ok'
is "$(grep -c 'system update without a preceding user or tool-result turn' out)" 5
grep runs-mended-blanked out >sent
has 'question 1.*answer 1.*Be very brief.*answer 2.*question 3' sent
lacks 'question 2' sent

# Another model is not sent the update. It matters again once the user selects one that is.
model=deepseek-v4-flash log other new_prompt
is "$(states logs/other)" 'other sound system-update'
exits 0 harness oracle --resume --strict logs/other
row model/selection '{"provider":"deepseek-official","model":"deepseek-flash"}'
is "$(states logs/other)" 'other stuck system-update'
