# needs: jq flock
source "$PARTS/folder.sh"
for id in good broken gap short open deleted; do add_log $id; done
sessionfs checkout work &>/dev/null
sed -i 's/question 1/riddle 1/' work/sessions/*/*/*.jsonl
sed -i '4s/}$//' "$(file_of broken)"
sed -i '/"user\/message".*question 2/d' "$(file_of gap)"
sed -i '$d' "$(file_of short)"
rm "$(file_of deleted)"
cp "$(file_of good)" "$(file_of good).bak"
tree work/sessions | grep -v /good/ >edited

locked=(flock "$ROOT/--tmp--/open/session.lock")
exits 1 "${locked[@]}" sessionfs save --dry-run --json work; mv out dry
exits 1 "${locked[@]}" sessionfs save --json work
summary='[(.path | split("/")[-2]), .status, .error.rule // "-"] | join(":")'
is "$(jq -r "$summary" out | xargs)" 'broken:refused:json gap:refused:seq good:saved:- open:busy:busy short:refused:events-dropped'
is "$(jq -r "$summary" dry)" "$(jq -r "$summary" out)"
is "$(jq 'select(.error.rule == "json").error.line' out)" 4
is "$(sessionfs grep -l riddle | wc -l)" 1
tree work/sessions | grep -v /good/ | cmp - edited
test -e "$(stored_of deleted)"

exits 1 sessionfs save "$(file_of gap)"; has "^$(file_of gap):[0-9]+:[0-9]+: seq: .*save --repair" err
exits 0 sessionfs save --repair "$(file_of gap)"; has ': saved and repaired: ' out
exits 1 sessionfs save "$(file_of short)"; has 'use --allow-drop' err
exits 0 sessionfs save --allow-drop "$(file_of short)"
sed -i '4s/$/}/' "$(file_of broken)"
exits 0 sessionfs save work; has '^2 files saved, 0 left' out
is_in_step good broken gap short open
exits 0 sessionfs check

# Whoever moves a session in the folder expects that to be saved.
mv work/sessions/--tmp--/{good,renamed}
exits 1 sessionfs save work; has 'renamed/session.v4.jsonl.*not checked out' err
