# needs: harness
echo plum-Ladder-4096-quince-orchard >secrets
# The web profile's outline cuts this prompt in the middle of the secret.
printf '%s\n' "{\"op\":\"create\",\"id\":\"a\",\"cwd\":\"$PWD\"}" '{"op":"turn","id":"a","text":"Hello"}' \
    '{"op":"turn","id":"a","text":"Please sign in to the server with plum-Ladder-4096-quince-orchard"}' \
    '{"op":"close","id":"a"}' | harness home --web $DSH_HOME >answers
record=$DSH_HOME/storages/session_projcache/sessions/a.json
has 'plum-Ladder-409…' $record; cp $record record

exits 0 sessionfs redact --from secrets
exits 1 grep -rl plum-Ladder $DSH_HOME $STATE

# As a harness does that was running meanwhile.
cp record $record
exits 1 sessionfs redact --from secrets; has 'a.json: this file still holds the start' err; lacks 'gone already' err
