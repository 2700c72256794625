add_log chat format=3 turns=4; add_log chat turns=4
for _ in 1 2; do
    exits 0 sessionfs drop chat last; has 'session.v3.jsonl.zstd still holds the words' err
    exits 0 sessionfs check; has ' 0 warnings' out
done
tree >before; exits 0 sessionfs repair --warnings; tree | diff before -

# The older release goes on.
stored_log chat format=3 turns=5 >"$ROOT/--tmp--/chat/session.v3.jsonl.zstd"
exits 0 sessionfs check; has 'unread-turns: .* has 1 turn ' out
exits 0 sessionfs drop chat last
exits 0 sessionfs check; has 'unread-turns: .* has 1 turn ' out
