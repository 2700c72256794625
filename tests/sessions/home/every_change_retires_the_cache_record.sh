# needs: harness jq
source "$PARTS/harness.sh"
begin --harness 0.2.1rc2
title=$(shown .title)
exits 0 sessionfs check
has '0 warnings' out

exits 0 sessionfs edit "$STORED" -- sed '/"session\/title"/s/"title":"[^"]*"/"title":"Pears"/'
has 'restart DSH' err
is "$(shown .title)" Pears

printf '%s\n' '{"op":"resume","id":"chat"}' '{"op":"close","id":"chat"}' | in_home >answers
has Pears "$RECORD"
sessionfs undo --allow-drop
is "$(shown .title)" "$title"
