# needs: harness jq
source "$PARTS/conversation.sh"
format=4
CONFIG='"provider":"deepseek-official","model":"deepseek-v4-flash"'
SOUND='{"action":"set","scope":"a","path":"a/AGENTS.md"}'
baseline() { user "$(text 'Use tabs.')" '{"kind":"agent-instructions","form":"instructions","baseline":true'"$1}"; }
header() { row request/header '{"reason":"change","header":{"config":{'"$CONFIG$1}${2:-}}}"; }
queue() {
    local source='{"kind":"agent-instructions","baseline":true,"changes":[null]}'
    row agent/inbox/spliced '{"target":"next-step","start":0,"inserted":[{"id":"q","role":"user","content":'"$(text 'Use tabs.')"',"source":'"$source}]}"
}
# log NAME COMMANDS: a session whose only turn holds the rows that those commands write.
log() {
    begin_log "old/$1"; begin_turn; user "$(text question)"; eval "$2"; end_turn
}
log fails-no-scope "baseline ',\"changes\":[{\"action\":\"set\",\"path\":\"p\"},$SOUND]'"
log fails-no-objects "baseline ',\"changes\":[null,$SOUND,7]'"
log fails-no-array "baseline ',\"changes\":$SOUND'"
log fails-no-changes "baseline ''"
log fails-queued queue
log fails-stop "header ',\"stop\":null'"
log fails-earlier-null "header '' ',\"tools\":[null]'; header ''"
log fails-earlier-object "header '' ',\"tools\":{}'; header ''"
# Whether DSH copies a path, or replaces a baseline that has an identity, depends on the files and the settings.
log warns-no-path "baseline ',\"changes\":[{\"action\":\"set\",\"scope\":\"a\"}]'"
log warns-identity "baseline ',\"baselineIdentity\":\"other\",\"changes\":[{}]'"
log runs-odd-values "baseline ',\"changes\":[{\"scope\":1,\"path\":null},{\"action\":\"remove\"}]'"
log runs-superseded "baseline ''; baseline ',\"changes\":[$SOUND]'; header ',\"stop\":1' ',\"tools\":[1]'; header ''"
cp -r old new

is "$(states old/fails-* | cut -d ' ' -f 2- | sort | uniq -c | xargs)" '6 stuck read-back 2 stuck request-header'
is "$(states old/warns-* | cut -d ' ' -f 2- | uniq)" 'sound read-back'
is "$(states old/runs-* | cut -d ' ' -f 2- | uniq)" sound
exits 0 sessionfs repair new/fails-*
exits 0 sessionfs repair --warnings new/warns-*
is "$(states new/* | cut -d ' ' -f 2- | uniq)" sound
# The instructions stay what they were, and so do their sound changes.
is "$(cat new/fails-no-{scope,objects,array}/*/*/*.jsonl | jq -c '.data.source.changes // empty' | uniq)" "[$SOUND]"
has '"kind":"agent-instructions".*"changes":\[\]' new/fails-no-changes/*/*/*.jsonl

exits 1 harness oracle --resume --sent old/* new/{fails,warns}-*
is "$(jq -r '(.root | split("-")[0]) + " " + (.stage // "runs")' out | uniq | xargs)" \
    'old/fails turn old/runs runs old/warns turn new/fails runs new/warns runs'
is "$(jq -c 'select(.root | test("new/.*-(no|queued|identity)")) | .sent' out | grep -c 'Use tabs')" 7

# Once a turn has failed on it, a warning is an error, and needs no flag.
error=$(jq -r 'select(.root == "old/warns-identity").error' out)
log failed "baseline ',\"baselineIdentity\":\"other\",\"changes\":[{}]'"
row turn/start '{"turn":2}'; row turn/end '{"turn":2,"reason":'"$error}"
is "$(states old/failed)" 'failed stuck read-back'
exits 0 sessionfs repair old/failed

# No save adds such a fault.
exits 1 sessionfs edit new/warns-identity/*/*/*.jsonl -- sed 's/"changes":\[\]/"changes":[1]/'; has read-back err
