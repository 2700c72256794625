source "$PARTS/folder.sh"
secret=sk-0123456789abcdef
for id in chat edited; do add_log $id; sessionfs edit $id -- sed "s/question 2/my key is $secret/"; done
sessionfs checkout work; sessionfs checkout elsewhere --state-dir other-state
sessionfs checkout first; mv first moved; sessionfs save moved
sessionfs checkout deleted; rm -r deleted
sed -i.bak 's/question 1/riddle 1/; s/$/\r/' "$(file_of edited)"; truncate -s -2 "$(file_of edited)"
cp "$(file_of chat)" buffer
echo $secret >list

sessionfs redact --dry-run --from list >out; has "$PWD/work/" out; has $secret "$(file_of chat)"
exits 0 sessionfs redact --from list
exits 1 grep -rl $secret work elsewhere moved
has 'riddle 1' "$(file_of edited)"; is "$(grep -c '' "$(file_of edited)")" "$(sessionfs cat edited | wc -l)"

# A file that only the redaction has changed is no edit. An editor's old buffer is one, and is stale.
exits 0 sessionfs save moved; has '^0 files saved, 0 left' out
sed 's/question 1/riddle 1/' buffer >"$(file_of chat)"
exits 1 sessionfs save work; has '^0 files saved, 2 left' out; has '/chat/.*: stale: ' err
exits 1 sessionfs grep --all $secret
sessionfs checkout moved
sed -i 's/question 1/riddle 1/' moved/sessions/*/chat/*.jsonl
exits 0 sessionfs save moved; has '^1 file saved' out

# The user's own files there are only named.
echo "remember $secret" >work/notes.txt
exits 1 sessionfs redact --from list; has notes.txt err; has $secret work/notes.txt
