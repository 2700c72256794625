# needs: jq iconv
add_log chat format=0
add_log chat
sessionfs cat chat >clean
mv "$ROOT/--tmp--/chat" folder
{ printf '\xef\xbb\xbf' && sed 's/$/\r/' clean | head -c -2; } >'saved by Notepad.txt'
for file in clean 'saved by Notepad.txt' folder/session.v4.jsonl.zstd folder; do
    sessionfs import "$file" >out
    sessionfs cat chat | cmp - clean
    sessionfs check >out
    is "$(find "$ROOT" -name '*.zstd' | wc -l)" "$(test "$file" = folder && echo 2 || echo 1)"
    sessionfs undo >out
done

# As the root is compressed.
add_log other plain
sessionfs import folder/session.v4.jsonl.zstd >out
cmp "$ROOT/--tmp--/chat/session.v4.jsonl" clean

before=$(tree)
iconv -t UTF-16 clean >wide
exits 1 sessionfs import wide
has 'UTF-16' err
tail -n +2 clean >headless
exits 1 sessionfs import folder/session.jsonl.zstd headless
has 'does not start with the header' err
exits 2 sessionfs import absent
is "$(tree)" "$before"
