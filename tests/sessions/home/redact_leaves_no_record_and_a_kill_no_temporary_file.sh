# needs: strace jq
records=$DSH_HOME/storages/session_projcache/sessions
stored_log chat plain >log.jsonl
sessionfs import log.jsonl
is "$(jq .record.rows.sessionListMetadata.val.blank "$records/chat.json")" false
echo 'question 2' | sessionfs redact --from -
is "$(ls -A "$records")" ''

# A move is killed at each of its renames in turn.
echo '{"unit":{"name":"workspace","version":2},"global":{"initialized":true,"workspaceIds":[]},"tables":{"workspaces":{}}}' \
    >"$DSH_HOME/storages/workspace.json"
mkdir new
# The renames of our own cache come and go with the age of a log, which would shift the others.
touch no-cache; export XDG_CACHE_HOME=$PWD/no-cache
leftovers() { find "$DSH_HOME/storages" -type f ! -name '*.json'; }
for ((rename = 1, seen = 0; ; rename++)); do
    if strace -f -o /dev/null -e "inject=rename,renameat:signal=KILL:when=$rename" sessionfs move chat "$PWD/new"; then break; fi
    [ -z "$(leftovers)" ] || seen=$((seen + 1))
    sessionfs history
    is "$(leftovers)" ''
done
test $seen -ge 2
