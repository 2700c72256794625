# needs: jq
source "$PARTS/rollout.sh"
name() { echo "{\"id\":\"$(thread_id $1)\",\"thread_name\":\"$2\",\"updated_at\":\"2026-01-02T03:04:05Z\"}" >>$CODEX_HOME/session_index.jsonl; }
titles() { sessionfs "$@" --json $CODEX_HOME | jq -r .title | sort | paste -sd,; }
{ header 1; turn 'first prompt'; } | store_rollout 1
{ header 2; turn 'second prompt'; } | store_rollout 2
is "$(titles ls)" 'first prompt,second prompt'

name 1 'Pear harvest'; echo '{"id":' >>$CODEX_HOME/session_index.jsonl
sessionfs show pear >out; has 'first prompt' out
name 1 'apple harvest'
exits 2 sessionfs show pear
sessionfs show --markdown apple >out; has '^# apple harvest' out
for command in ls check 'grep prompt'; do is "$(titles $command)" 'apple harvest,second prompt'; done

mkdir $CODEX_HOME/archived_sessions; mv "$(rollout_path 1)" $CODEX_HOME/archived_sessions
is "$(titles ls)" 'apple harvest,second prompt'
