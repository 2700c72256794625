add_log chat
mkdir -p "$DSH_HOME/storages/session_projcache/sessions/chat.json" new
echo '{"unit":{"name":"workspace","version":9}}' >"$DSH_HOME/storages/workspace.json"
old=$(tree "$DSH_HOME/storages")

exits 0 sessionfs edit "$STORED" -- sed 's/answer 1/the answer/'
has 'chat\.json' err
exits 0 sessionfs move chat "$PWD/new"
has 'workspace\.json .*left alone' err
is "$(tree "$DSH_HOME/storages")" "$old"
is "$(sessionfs cat chat | grep -c 'the answer')" 1
