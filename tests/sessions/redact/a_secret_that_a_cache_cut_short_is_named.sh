source "$PARTS/named.sh"
mkdir -p $DSH_HOME/storages/session_projcache/sessions
record=$DSH_HOME/storages/session_projcache/sessions/fork.json
for text in 'key plum-La…' 'key plum…' 'key plum-Ladder \"40\u2026' 'a title plum-Ladder'; do
    printf '{"rows":{"turnOutline":{"val":[{"prompt":"%s"}]}}}' "$text" >$record
    named fork.json 'start of a secret'
done
exits 1 sessionfs redact --from secrets $record; has 'start of a secret' err
exits 1 sessionfs redact --from secrets $HOME; has 'start of a secret' err

echo '{"plum-Ladder":"plum-Ladders and plum"}' >$record
exits 1 sessionfs redact --from secrets; has 'gone already' err; has ' 0 left' out
