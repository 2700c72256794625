source "$PARTS/folder.sh"
for id in s{1..6}; do add_log $id turns=1; done
tree >before
sessionfs checkout work &>/dev/null
sed -i 's/question 1/riddle 1/' work/sessions/*/*/*.jsonl
exits 143 sessionfs save work --post-save 'case $SESSIONFS_LOG in */s2/*) kill $PPID ;; esac'
has '^2 files saved, 4 left' out; has 'run it again for the rest' err
exits 0 sessionfs save work; has '^4 files saved' out
is_in_step s{1..6}
sessionfs undo; tree | cmp - before
