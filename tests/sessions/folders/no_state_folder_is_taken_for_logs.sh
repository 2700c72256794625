add_log chat poisoned
add_log other poisoned
old=$(tree)
sessionfs repair --state-dir "$HOME/elsewhere" "$ROOT"/*/other
sessionfs repair "$ROOT"/*/chat
kept=$(tree "$STATE"; tree "$HOME/elsewhere")

exits 0 sessionfs check --json "$PWD"
is "$(wc -l <out)" 2
exits 0 sessionfs repair "$PWD"
exits 2 sessionfs repair "$STATE/history"
exits 2 sessionfs repair "$HOME/elsewhere"
is "$(tree "$STATE"; tree "$HOME/elsewhere")" "$kept"

sessionfs undo
sessionfs undo --state-dir "$HOME/elsewhere"
is "$(tree)" "$old"
