source "$PARTS/folder.sh"
for id in grown edited both deleted gone taken; do add_log $id; done
add_log upgraded format=3
exits 0 sessionfs checkout work grown; is "$(find work/sessions -type f)" work/sessions/--tmp--/grown/session.v4.jsonl
exits 0 sessionfs checkout work; is "$(wc -l <out)" 1

mkdir work/sessions/--tmp--/taken; echo mine >work/sessions/--tmp--/taken/session.v4.jsonl
exits 1 sessionfs checkout work $DSH_HOME; has 'taken.*in-the-way' err; is "$(cat "$(file_of taken)")" mine
rm "$(file_of taken)"

sed -i 's/question 1/riddle 1/' "$(file_of edited)" "$(file_of both)"
rm "$(file_of deleted)"
grow grown; grow edited
sessionfs edit both -- sed 's/question 3/another 3/'
rm -r $ROOT/--tmp--/gone
add_log upgraded format=4; add_log new
exits 0 sessionfs checkout work
has '/edited/.*unsaved changes$' out; has '/both/.*stale' out; has '/gone/.*moved or deleted' out
has riddle "$(file_of edited)"; has riddle "$(file_of both)"; has 'question 3' "$(file_of gone)"
is_in_step grown deleted upgraded new taken

# The version of a file that was left alone has not moved.
exits 1 sessionfs save work; has '^1 file saved, 1 left' out
has 'question 4' "$(file_of edited)"
exits 0 sessionfs cat both; has 'another 3' out
