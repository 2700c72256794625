# needs: fuse jq
add_log chat
name=$'it\'s \e[2J "$(touch pwned)"\n\xff'; mkdir -- "$name"; cp $STORED "$name/$name.jsonl.zst"
# shellcheck disable=SC1003 # The name ends in a backslash.
MNT=$PWD/'m nt,\'; serve --post-save 'printf %s "$SESSIONFS_LOG" >hooked' "$name"; log=$MNT/sessions/$name.jsonl
sed -i s/answer/reply/ "$log"; is "$(cat hooked)" "$PWD/$name/$name.jsonl.zst"
fails sed -i '2s/turn.start/\\u001b[2J\\n\xc2\x9b/' "$log"; fails sed -i '2s/{/\x1b]0;/' "$log"
rm "$log"; eventually has not-deleted "$MNT/errors"
cp "$MNT/errors" errors; is "$(wc -l <errors)" 3
sessionfs history "$name" >receipts; sessionfs history --json "$log" | tee json | jq -e .kept >/dev/null
sessionfs undo "$log" >undone; sessionfs unmount "$MNT" >unmounted
eval "$(grep -ao 'sessionfs quarantine [^`]*' errors)" >quarantined; is "$(ls -- "$name")" ""
for file in errors terminal receipts json undone unmounted quarantined; do
    iconv -f UTF-8 $file >/dev/null; LC_ALL=C lacks $'[\x01-\x09\x0b-\x1f\x7f]|\xc2\x9b' $file
done
test ! -e pwned
