# needs: fuse vim
add_log chat
sessionfs mount "$MNT"
turns=$MNT/turns/$P
is "$(cd "$turns" && echo *)" '0000.jsonl 0001.jsonl 0002.jsonl 0003.jsonl'
cat "$turns"/* | cmp - "$LOG"
sed 's/answer 2/a longer reply/; s/answer 3/three/' "$LOG" >expected

sed -i 's/answer 2/a longer reply/' "$turns/0002.jsonl"
vim -es -u NONE -c '%s/answer 3/three/' -c wq "$turns/0003.jsonl"
cmp expected "$LOG"
cat "$turns"/* | cmp - "$LOG"

old=$(tree)
fails sed -i 's/{/[/' "$turns/0001.jsonl"
has '0001.jsonl:1:.* json: ' "$MNT/errors"
rm "$turns/0002.jsonl"
eventually has 'not-deleted: ' "$MNT/errors"
test -f "$turns/0002.jsonl"
fails cp /dev/null "$turns/0003.jsonl"
fails sed -i d "$turns/0003.jsonl"
is "$(tree)" "$old"

# The refusal names the command that does it.
grep -o 'sessionfs drop [^ ]* 2' "$MNT/errors" >suggested
bash suggested
eventually test ! -e "$turns/0003.jsonl"
lacks 'question 2' "$LOG"
