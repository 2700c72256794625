source "$PARTS/kill.sh"
add_log chat
for id in one two; do stored_log $id plain >$id.jsonl; done
sessionfs drop chat last; tree >dropped
killed_at 2 sessionfs import one.jsonl two.jsonl
exits 0 sessionfs undo; has 'import was interrupted.*now taken back' err; tree | cmp - dropped
for command in history repair; do
    killed_at 2 sessionfs import one.jsonl two.jsonl
    exits 0 sessionfs $command; has 'now taken back' err; tree | cmp - dropped
done
sessionfs undo; stored_log chat | cmp - $STORED
