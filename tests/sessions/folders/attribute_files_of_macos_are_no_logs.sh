add_log chat
printf '\0\5\26\7\0\2\0\0Mac OS X        ' >"${STORED%/*}/._${STORED##*/}"
mkdir flat
cp "$STORED" flat/a.jsonl.zst
cp "${STORED%/*}/._${STORED##*/}" flat/._a.jsonl.zst
old=$(tree; tree flat)
exits 0 sessionfs check "$ROOT" flat
has 'Checked 2 logs.* 0 warnings' out
exits 0 sessionfs repair "$ROOT" flat
is "$(tree; tree flat)" "$old"
