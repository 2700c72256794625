# needs: jq zstd
source "$PARTS/edited.sh"
title='add("session/title"; {title: "Quince harvest", messageSeqs: [], source: {kind: "user"}}; {})'
overflow='add("request/context"; {provider: "p", model: "m", contextWindow: 10}; {})'
failed='{kind: "error", error: {message: "too long", code: "CONTEXT_WINDOW_EXCEEDED"}}'
too_long="turn([text(\"ask\")]; [text(\"said\")]; []) | .[-1] as \$last | .[:-1] | $overflow | add(\$last.type; \$last.data + {reason: $failed}; {})"
add_edited long 4 "$too_long | $title"
add_edited both 4 "$too_long | add(\"acme/note\"; {}; {})"
add_edited auto 4 'add("permission/preset"; {preset: "auto"}; {})'

tree "$ROOT/--tmp--/long" >before
snapshot choices 1 sessionfs repair --warnings
tree "$ROOT/--tmp--/long" | diff before -
exits 1 sessionfs repair --json
is "$(jq -r '"\(.id) \(.status) \(.state) \(.choices | length) \(.title)"' out)" "both left stuck 2 null
long left stuck 2 Quince harvest
auto sound sound 0 null"

exits 0 sessionfs repair --warnings --json "$ROOT"/*/auto
eval "$(jq -r '.choices[0].command' out)" >&2
exits 0 sessionfs check "$ROOT"/*/auto; has '0 warnings' out
