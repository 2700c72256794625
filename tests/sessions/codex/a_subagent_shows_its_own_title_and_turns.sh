# needs: jq
source "$PARTS/rollout.sh"
{ header 1; turn 'plan the harvest'; } | store_rollout 1
spawn="\"source\":{\"subagent\":{\"thread_spawn\":{\"parent_thread_id\":\"$(thread_id 1)\"}}}"
{ header 2 "$spawn,\"subagent_history_start_ordinal\":6"; header 1; turn 'plan the harvest'; turn 'count the pears'; } | store_rollout 2

is "$(sessionfs ls --json "$(rollout_path 2)" | jq -c '[.title, .turns, .tokens]')" '["count the pears",1,110]'
is "$(sessionfs check --json "$(rollout_path 2)" | jq -r .title)" 'count the pears'
sessionfs show harvest >out; lacks pears out
sessionfs show pears >out; lacks harvest out
exits 1 sessionfs grep harvest "$(rollout_path 2)"

# The model is still sent what the subagent inherited.
sessionfs show --context pears >out; has harvest out; has pears out
sessionfs grep --all harvest "$(rollout_path 2)"
