# verdict: the state of `chat`, and the rules of its problems.
verdict() { { sessionfs check --json "$STORED" || [ $? = 1 ]; } | jq -r '[.state] + ([.problems[].rule] | unique) | join(" ")'; }

# advice: the command that `check` gives, without the program and the path.
advice() { { sessionfs check --json "$STORED" || [ $? = 1 ]; } | jq -r '.problems[-1].argv // [] | del(.[0, 2]) | join(" ")'; }

# follow_advice: runs that command as it is printed.
follow_advice() { eval "$({ sessionfs check --json "$STORED" || [ $? = 1 ]; } | jq -r '.problems[-1].command')"; }

# append TYPE DATA [MEMBERS]: adds a row to the plain log in use.
append() {
    local seq
    seq=$(($(tail -n 1 "$STORED" | jq .seq) + 1))
    printf '{"type":"%s","seq":%s,"time":1,"data":%s%s}\n' "$1" $seq "$2" "${3:-}" >>"$STORED"
}

# fail_turn CODE STATUS MESSAGE [PROMPT]: adds a turn whose request fails with that error.
fail_turn() {
    local turn
    turn=$(($(grep -c '"type":"turn/start"' "$STORED") + 1))
    append turn/start "{\"turn\":$turn}"
    append user/message "{\"id\":\"retry-$turn\",\"role\":\"user\",\"content\":[{\"type\":\"text\",\"text\":\"${4:-retry $turn}\"}],\"source\":{\"kind\":\"user\"}}" ',"surfaceOp":"append"'
    append turn/end "{\"turn\":$turn,\"reason\":{\"kind\":\"error\",\"error\":{\"code\":\"$1\",\"status\":$2,\"message\":\"$3\"}}}"
}

# start_call ARGUMENTS: starts turn 4, up to the row that runs the tool call `cut` with these arguments.
start_call() {
    local call model='{"kind":"model","provider":"deepseek-official","model":"deepseek-v4-flash"}'
    call=$(jq -nc --arg arguments "$1" '{type: "tool-call", id: "cut", name: "bash", $arguments}')
    append turn/start '{"turn":4}'; append step/start '{"turn":4,"step":1}'
    append user/message '{"id":"ask","role":"user","content":[{"type":"text","text":"list"}],"source":{"kind":"user"}}' ',"surfaceOp":"append"'
    append assistant/message '{"turn":4,"step":1,"stream":[],"message":{"id":"reply","role":"assistant","content":['"$call"'],"source":'"$model"'}}' ',"surfaceOp":"append"'
    append tool/call "$(jq -c '{turn: 4, step: 1, callId: .id, name, arguments}' <<<"$call")"
}

# refuse MESSAGE [PROMPT]
refuse() { fail_turn INVALID_REQUEST 400 "$@"; }

# context SESSION: writes what the model is sent next to the file `sent`.
context() { sessionfs show --context --json "$1" 2>/dev/null | jq -r .text >sent; }
