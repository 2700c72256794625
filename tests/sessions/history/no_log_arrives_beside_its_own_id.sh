source "$PARTS/kill.sh"
add_log chat; add_log other; sessionfs move other /var; mkdir here there; cp -r "$ROOT/--tmp--/chat" backup
places() { find "$ROOT" -path "*/$1/*.zstd" | wc -l; }

for what in "$ROOT/--tmp--" "$ROOT/--tmp--/chat" "$STORED"; do
    sessionfs quarantine "$what"; sessionfs import backup --cwd here
    exits 1 sessionfs undo "$ROOT/--tmp--"; has duplicate-id err; is "$(places chat)" 1
    hinted >out; has 'same rows already' out; exits 0 sessionfs check
    sessionfs undo; sessionfs undo
done

# The same holds for a receipt of 0.2.0, which does not say which logs were duplicates.
sessionfs quarantine "$STORED"; sessionfs import backup --cwd here
find "$STATE/history" -name '*.json' -exec sed -i 's/,"duplicates":\[\]//' {} +
exits 1 sessionfs undo "$ROOT/--tmp--"; has duplicate-id err
sessionfs undo; sessionfs undo

# The other one may come by any means, and a duplicate that was there before does come back.
sessionfs quarantine "$STORED"; mkdir "$ROOT/--usr--"; cp -r backup "$ROOT/--usr--/chat"
exits 1 sessionfs undo; has duplicate-id err
mv "$ROOT/--usr--/chat" aside; sessionfs undo; mv aside "$ROOT/--usr--/chat"
sessionfs quarantine "$ROOT/--usr--/chat"; sessionfs undo; is "$(places chat)" 2
rm -r "$ROOT/--usr--"

# A second import gets there while the first is about to store its log.
stored_log new plain >new.jsonl
exits 1 sessionfs import new.jsonl --cwd here --pre-save 'sessionfs import new.jsonl --cwd there'
has duplicate-id err; is "$(places new)" 1; exits 0 sessionfs check

# Two imports run at once.
for round in 1 2 3 4 5; do
    stored_log "race-$round" plain >race.jsonl
    sessionfs import race.jsonl --cwd here >/dev/null 2>&1 & first=$!
    sessionfs import race.jsonl --cwd there >/dev/null 2>&1 || is $? 1
    wait $first || is $? 1
    is "$(places "race-$round")" 1
done
