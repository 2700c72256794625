# needs: jq zstd
source "$PARTS/edited.sh"
queue() { echo "add(\"agent/inbox/spliced\"; {target: \"next-turn\", start: 0, inserted: [prompt([text(\"$1\")]) + {id: \"$1\"}]}; {})"; }
# The row that took the first out of the queue has lost its type. The second was never delivered.
add_edited chat 4 "$(queue delivered) | add(7; {target: \"next-turn\", start: 0, removedCount: 1, inserted: []}; {})
    | turn([text(\"delivered\")]; [text(\"said\")]; []) | .[-4].data.id = \"delivered\" | $(queue waiting)"
exits 0 sessionfs repair; has 'not sent twice$' out
exits 0 sessionfs check; has 'queued-prompt: .*"waiting"' out; has ' 1 warning' out
