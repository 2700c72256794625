# needs: harness jq
# On a volume that ignores case, both spellings lead to one folder, as they do here through links.
add_log chat; add_log broken poisoned; add_log other; sessionfs move other /usr
mv "$ROOT/--tmp--" "$ROOT/--TMP--"; ln -s ./--TMP-- "$ROOT/--tmp--"
mv "$ROOT/--TMP--/chat" "$ROOT/--TMP--/Chat"; ln -s Chat "$ROOT/--TMP--/chat"
exits 0 sessionfs check "$ROOT/--TMP--/Chat"
exits 0 sessionfs repair; test -d "$ROOT/--TMP--/broken"; test ! -L "$ROOT/--TMP--/Chat"
exits 0 sessionfs move "$ROOT/--TMP--/Chat" /tmp; has 'already' out

sessionfs move other /tmp; sessionfs fork other
add_log two format=0 ; mv "$ROOT/--TMP--/two" backup; stored_log two >backup/session.v4.jsonl.zstd
exits 0 sessionfs import backup; has '/--TMP--/two/' out
exits 0 sessionfs check
is "$(harness home "$DSH_HOME" <<<'{"op":"list"}' | jq '.value | length')" 5
for _ in 1 2 3 4; do sessionfs undo; done

# Without the link they are two folders.
rm "$ROOT/--tmp--"; exits 1 sessionfs check "$ROOT/--TMP--/Chat"; has header-path out
