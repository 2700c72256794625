# needs: harness jq zstd
# time limit: 120
source "$PARTS/edited.sh"
title='add("session/title"; {title: "Harvest", messageSeqs: [], source: {kind: "user"}}; {})'
own() { echo "$title | turn([text(\"ask $1\")]; [text(\"$1 says\")]; []) | .[-3].data.message.id = \"$1\""; }
add_edited chat 4 "$(own desk)"; folder=$ROOT/--tmp--/chat

# Neither a backup that the log has outgrown, nor the same words under other ids, nor a turn cut from the middle.
edited_text chat 4 . | compress >"$folder/session.v4.jsonl.zstd.bak"
edited_text chat 3 'walk(if type == "object" and .role then .id += "x" else . end)' | compress >"$folder/session.v3.jsonl.zstd"
edited_text chat 4 '.[4].data |= (.id = "cut" | .content = [text("cut out")])' >"$folder/before the cut.txt"
echo notes >"$folder/notes.txt"
exits 0 sessionfs check; has '0 warnings' out

edited_text chat 4 "$(own laptop)" | compress >"$folder/session.v4 (conflicted copy).jsonl.zstd"
{ printf "\xef\xbb\xbf"; edited_text chat 4 "$(own laptop)"; } | sed "s/$/\r/" >"$folder/same again"
edited_text chat 3 "$(own old)" | compress >"$folder/session.v3.jsonl.zstd"
exits 0 sessionfs check; is "$(grep -c 'warning: unread-turns: .* has 1 turn ' out)" 3
tree >before
exits 0 sessionfs repair; exits 1 sessionfs repair --warnings --dry-run; tree | diff before -

exits 0 sessionfs repair --warnings --json; is "$(jq -r '.created // empty' out | wc -l)" 2
grep 'chat/session.v[34].jsonl.zstd$' before | (cd "$ROOT" && sha256sum -c --quiet)
sessionfs check --json >report; lacks unread-turns report
is "$(jq -r 'select(.superseded_by | not).title // empty' report | sort)" 'Harvest
Harvest (copy)
Harvest (older release)'
tree >after; exits 0 sessionfs repair --warnings; tree | diff after -
judge --harness 0.2.1rc2; is "$(jq -c .sent verdicts | grep -o '[a-z]* says' | sort | xargs)" 'desk says laptop says old says'
sessionfs undo >&2; tree | diff before -
