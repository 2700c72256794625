# needs: strace
# time limit: 300
source "$PARTS/folder.sh"
add_log one; add_log two
sessionfs checkout work &>/dev/null
# Neither file is what gets stored: one has CRLF, and the other lacks rows that its log has gained.
sed -i 's/question 1/riddle 1/' work/sessions/*/*/*.jsonl; sed -i 's/$/\r/' "$(file_of one)"; grow two
keep() { rm -rf start; mkdir start; cp -a $DSH_HOME start/home; cp -a work start; cp -a $STATE start/state; }
reset() { rm -rf $DSH_HOME work $STATE; cp -a start/home $DSH_HOME; cp -a start/work .; cp -a start/state $STATE; }
killed_at() {
    status=0
    { strace -o /dev/null -e trace=/^rename -e inject=/^rename:signal=KILL:when=$1 sessionfs "${@:2}" &>/dev/null; } 2>/dev/null || status=$?
}
keep; tree >old; sessionfs save work; tree >new

for ((n = 1, status = 137; status == 137; n++)); do
    reset; killed_at $n save work
    tree | grep -v '/\.sessionfs-' >now; is "$(grep -cvxFf <(cat old new) now || true)" 0
    exits 0 sessionfs save --dry-run work
    exits 0 sessionfs save work
    tree | cmp - new; is_in_step one two
    sessionfs undo >/dev/null; tree | cmp - old
done
test $n -gt 10

# A refresh that is cut short must not make an old file look like an edit of the new log, nor a new file stale.
for id in one two; do sessionfs edit $id -- sed 's/question 2/another 2/'; done
keep; tree >old
for ((n = 1, status = 137; status == 137; n++)); do
    reset; killed_at $n checkout work
    exits 0 sessionfs save work; tree | cmp - old
    exits 0 sessionfs checkout work; is_in_step one two
    is "$(ls -A work/.sessionfs-checkout/staged)" ""
done
test $n -gt 4
