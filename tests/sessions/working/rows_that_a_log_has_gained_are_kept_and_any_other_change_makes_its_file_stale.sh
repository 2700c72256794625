# needs: jq
source "$PARTS/folder.sh"
for id in grown clash cut edited gone same; do add_log $id; done
add_log upgraded format=3
sessionfs checkout work &>/dev/null
sed -i 's/question 1/riddle 1/' work/sessions/*/*/*.jsonl

grow grown
# Both sides have added the same seqs.
grow clash; sessionfs cat clash | tail -n 3 >>"$(file_of clash)"
grow cut; sed -i '$d' "$(file_of cut)"
sessionfs edit edited -- sed 's/question 3/another 3/'
sessionfs edit same -- sed 's/question 1/riddle 1/'
sessionfs quarantine gone
add_log upgraded format=4
tree | grep -v /grown/ >before

exits 1 sessionfs save --json work
is "$(jq -r '[(.path | split("/")[-2]), .status] | join(":")' out | xargs)" \
    'clash:refused cut:refused edited:stale gone:stale grown:saved same:unchanged upgraded:stale'
has 'was upgraded to [^ ]*session.v4' out
tree | grep -v /grown/ | cmp - before
is_in_step grown same; has 'riddle 1' "$(file_of grown)"; has 'question 4' "$(file_of grown)"
exits 0 sessionfs check grown

# No flag stores a stale file.
exits 1 sessionfs save --repair --allow-drop "$(file_of edited)"; has ': stale: ' err
mv "$(file_of edited)" mine; run_suggested err
has 'another 3' "$(file_of edited)"

# An undo is a change like any other.
sed -i 's/riddle 1/puzzle 1/' "$(file_of grown)"
sessionfs undo grown
exits 1 sessionfs save "$(file_of grown)"; has ': stale: ' err
