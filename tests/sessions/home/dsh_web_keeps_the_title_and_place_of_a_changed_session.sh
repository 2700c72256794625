# needs: harness jq
source "$PARTS/harness.sh"
mkdir old new
id=$(echo "{\"op\":\"webCreate\",\"cwd\":\"$PWD/old\"}" | in_home --web | jq -r .)
turn() { echo "{\"op\":\"webTurn\",\"id\":\"$id\",\"content\":[{\"type\":\"text\",\"text\":\"$1\"}]}"; }
list='{"op":"webList"}'
{ turn Quinces && turn Medlars && echo "$list"; } | in_home --web | tail -n 1 >before
# listed ID: its title and time in the file `now`.
listed() { jq -r --arg id "$1" '.[$id] | "\(.title) \(.updatedAt)"' now; }
time=$(jq --arg id "$id" '.[$id].updatedAt' before)
last_prompt() { sessionfs cat "$1" | jq -s 'map(select(.type == "user/message" and .data.source.kind == "user"))[-1].time'; }

sessionfs edit "$id" -- sed '/"session\/title"/s/"title":"[^"]*"/"title":"Pears"/'
sessionfs move "$id" "$PWD/new"
fork=$(sessionfs fork "$id")
for format in 0 3 4; do
    stored_log "from$format" format=$format plain >log.jsonl
    last=$(tail -n 1 log.jsonl)
    jq -c '{type: "session/title", seq: (.seq + 1), time, data: {title: "Imported", messageSeqs: [], source: {kind: "user"}}}' \
        <<<"$last" >>log.jsonl
    sessionfs import log.jsonl
done
exits 0 sessionfs check; lacks stale-cache out
echo "$list" | in_home --web >now
is "$(listed "$id")" "Pears $time"
is "$(listed "$fork")" "$(sessionfs ls --json "$fork" | jq -r .title) $(jq --arg id "$fork" '.[$id].updatedAt' now)"
for format in 0 3 4; do is "$(listed from$format)" "Imported $(last_prompt from$format)"; done

# Back to before the edit. The session then goes on from our record.
for _ in 1 2 3 4 5 6; do sessionfs undo; done
is "$(ls "$DSH_HOME/storages/session_projcache/sessions")" "$id.json"
{ echo "$list" && turn Sloes; } | in_home --web >answers
is "$(head -n 1 answers)" "$(cat before)"; has completed answers

sessionfs drop "$id" 2-
echo "$list" | in_home --web >now
is "$(listed "$id")" "Quinces $(last_prompt "$id")"
