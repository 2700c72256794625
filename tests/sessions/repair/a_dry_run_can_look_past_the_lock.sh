add_log chat poisoned; before=$(tree)
locked=(flock "${STORED%/*}/session.lock" sessionfs)
exits 1 "${locked[@]}" repair --dry-run --as-if-closed; has 'would be repaired' out
exits 2 "${locked[@]}" repair --as-if-closed
is "$(tree)" "$before"

add_log sound; use sound; before=$(tree)
exits 0 flock "${STORED%/*}/session.lock" sessionfs hide sound 1 --dry-run --as-if-closed; has 'would hide' out
is "$(tree)" "$before"
