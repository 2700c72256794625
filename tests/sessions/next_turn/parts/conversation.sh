# These functions write a plain log, row by row, to $STORED. The variable `format` says which format it has.
# shellcheck disable=SC2154

# begin_log ROOT: starts the log of the session `chat` in that root.
begin_log() {
    local name=session.v$format.jsonl seeded=',"isSeeded":false'
    if [ "$format" = 0 ]; then name=session.jsonl seeded=; fi
    mkdir -p "$1/--tmp--/chat"
    STORED=$1/--tmp--/chat/$name next_seq=0 turn=0
    echo "{\"type\":\"session\",\"version\":$format,\"id\":\"chat\",\"createdAt\":1,\"cwd\":\"/tmp\"$seeded,\"delegationDepth\":0}" >"$STORED"
}

# row TYPE DATA [MEMBERS]: MEMBERS are those beside `data`, each after a comma.
row() {
    printf '{"type":"%s","seq":%s,"time":1,"data":%s%s}\n' "$1" $next_seq "$2" "${3:-}" >>"$STORED"
    next_seq=$((next_seq + 1))
}

text() { printf '[{"type":"text","text":"%s"}]' "$1"; }

# replacing SEQ…: the members of a message that takes the place of those.
replacing() {
    local suffix=Seq IFS=,
    if [ "$format" = 0 ]; then suffix=; fi
    echo ",\"sourceEventSeqs\":[$*],\"surfaceOp\":{\"op\":\"replace\",\"start$suffix\":$1,\"end$suffix\":${!#}}"
}
APPEND=',"surfaceOp":"append"'

# user CONTENT [SOURCE [MEMBERS]]
user() {
    local source='{"kind":"user"}'
    row user/message "{\"id\":\"m$next_seq\",\"role\":\"user\",\"content\":$1,\"source\":${2:-$source}}" "${3:-$APPEND}"
}

# in_step ROLE CONTENT SOURCE [MEMBERS]: a message that names its step. MEMBERS are further ones of `data`.
in_step() {
    local message="{\"id\":\"m$next_seq\",\"role\":\"$1\",\"content\":$2,\"source\":$3}"
    row "$1/message" "{\"turn\":$turn,\"step\":1,\"message\":$message${4:-}}" "$APPEND"
}

system() {
    local source='{"kind":"system-prompt"}'
    if [ "$format" = 3 ]; then source='{"kind":"plugin","plugin":"@deepseek-ai/dsh-system-prompt"}'; fi
    in_step system "$1" "$source"
}

begin_turn() {
    row turn/start "{\"turn\":$((turn += 1))}"
    row step/start "{\"turn\":$turn,\"step\":1}"
    if [ $turn = 1 ] && [ "$format" != 0 ]; then system "$(text 'Be brief.')"; fi
}

# end_turn: the model answers "answer N", and the turn ends.
end_turn() {
    local stream=',"stream":[]'
    if [ "$format" = 0 ]; then stream=; fi
    in_step assistant "$(text "answer $turn")" '{"kind":"model","provider":"deepseek-official","model":"m"}' "$stream"
    row step/end "{\"turn\":$turn,\"step\":1}"
    row turn/end "{\"turn\":$turn,\"reason\":{\"kind\":\"completed\"}}"
}

# whole_turn [SOURCE]: a turn whose prompt is "question N".
whole_turn() {
    begin_turn
    user "$(text "question $turn")" "${1:-}"
    end_turn
}

# states ARGUMENT…: for each log, the name of its root, its state and the rules of its problems.
states() {
    { sessionfs check --json "$@" || [ $? = 1 ]; } |
        jq -r '[(.path | split("/")[-4]), .state] + ([.problems[].rule] | unique) | join(" ")' | sort
}
