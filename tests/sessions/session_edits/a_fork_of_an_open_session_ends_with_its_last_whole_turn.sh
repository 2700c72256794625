# needs: harness jq flock
mkdir -p "$ROOT/--tmp--/chat"
log=$ROOT/--tmp--/chat/session.v4.jsonl
while_open() { flock "${log%/*}/session.lock" "$@"; }
turns_of() { sessionfs show --turns --json "$1" | jq -r 'select(.turn > 0) | .prompt + " " + .ending' | paste -sd ,; }
stored_log chat plain >whole

cp whole "$log"
exits 0 while_open sessionfs fork chat
is "$(turns_of "$(cat out)")" 'question 1 completed,question 2 completed,question 3 completed'

# DSH is in the middle of a row of the third turn.
sed '/answer 3/,$d' whole >running
{ cat running && printf '{"type":"assis'; } >"$log"
cp "$log" before
exits 0 while_open sessionfs fork chat
has 'turn 3 is still running' err
id=$(cat out)
is "$(turns_of "$id")" 'question 1 completed,question 2 completed'
exits 0 while_open sessionfs fork chat 2-
is "$(turns_of "$(cat out)")" 'question 2 completed'
exits 1 while_open sessionfs fork chat 3
has 'nothing-left.*still running' err
cmp "$log" before

exits 0 harness oracle --resume --strict --sent "$ROOT"
grep "$id" out >sent
has 'answer 2' sent
lacks 'question 3' sent

# In a closed session the same turn was cut off, and the fork keeps it.
cp running "$log"
exits 0 sessionfs fork chat
turns_of "$(cat out)" >turns
has 'question 3' turns
