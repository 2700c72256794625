# needs: harness jq zstd
source "$PARTS/conversation.sh"
format=4

# change OPERATION ID REVISION PHASE ROUNDS: the goal's objective is "Do ID".
change() {
    local reason=
    if [ "$4" = blocked ]; then reason=',"blockedReason":{"code":"no-key","message":"It needs a $key."}'; fi
    local goal="{\"id\":\"$2\",\"revision\":$3,\"objective\":\"Do $2\",\"phase\":\"$4\",\"maxGoalRounds\":3$reason}"
    row goal/change "{\"kind\":\"goal/change\",\"version\":1,\"operation\":\"$1\",\"goal\":$goal,\"roundsStarted\":$5,\"createdAt\":1,\"updatedAt\":1}"
}
create() { change create "$1" 1 active 0; }
# round ID REVISION NUMBER
round() { whole_turn "{\"kind\":\"goal\",\"goalId\":\"$1\",\"revision\":$2,\"round\":$3}"; }

# log NAME COMMANDS: the session NAME. In each, the last change says that the goal `b` is blocked.
log() {
    begin_log plain
    whole_turn
    eval "$2"
    mkdir -p "$ROOT/--tmp--/$1"
    { head -n 1 "$STORED" | sed "s/chat/$1/" | zstd -q && tail -n +2 "$STORED" | zstd -q; } >"$ROOT/--tmp--/$1/${STORED##*/}.zstd"
    names+=("$1")
}
names=()
log sound 'create a; round a 1 1; change complete a 2 complete 1; create b; round b 1 1; change block b 2 blocked 1'
log no-goal 'round a 1 1; round a 1 2; create b; change block b 2 blocked 0'
log lost-round 'create b; round b 1 2; round b 1 3; change block b 2 blocked 3'
log lost-last-round 'create b; round b 1 1; change block b 2 blocked 2'
log lost-create 'round b 1 1; change block b 2 blocked 1'
log lost-clear 'create a; create b; round b 1 1; change block b 2 blocked 1'
log lost-resume 'create b; change pause b 2 paused 0; round b 3 1; change block b 4 blocked 1'
log over-limit 'create b; for n in 1 2 3 4; do round b 1 $n; done; change block b 2 blocked 4'
format=3 log format-3 'round a 1 1; create b; change block b 2 blocked 0'
format=0 log format-0 'round b 1 1; change block b 2 blocked 1'

# The sessions in which the real harness shows the goal as it was last written.
with_last_goal() {
    rm -rf copy && cp -R "$DSH_HOME" copy
    printf '{"op":"projections","id":"%s"}\n' "${names[@]}" | harness home "$PWD/copy" >answers
    jq -r '.value.goal.goal | "\(.objective) \(.phase)"' answers | paste - <(printf '%s\n' "${names[@]}") |
        sed -n 's/^Do b blocked\t//p' | xargs
}
is "$(with_last_goal)" sound
exits 0 sessionfs check --json
is "$(jq -r 'select([.problems[].rule] != ["frozen-goal"]) | .id' out)" sound
is "$(jq -r 'select(.id == "no-goal") | .problems[0].line' out)" 11

before=$(tree)
exits 0 sessionfs repair
is "$(with_last_goal)" "${names[*]}"
exits 0 sessionfs check
lacks frozen-goal out
is "$(sessionfs cat lost-round | jq '.data.source.round // empty' | xargs)" '1 2'
exits 0 harness oracle --resume --strict --sent "$ROOT"
is "$(grep -c 'question 2' out)" ${#names[@]}
sessionfs undo >out
is "$(tree)" "$before"
