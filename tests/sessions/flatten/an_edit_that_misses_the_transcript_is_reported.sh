# needs: fuse
add_log chat
sessionfs checkout work >out
sessionfs flatten chat 2 >out

# The working file is from before the transcript, which therefore keeps the old words.
sed -i 's/question 2/question two/g' work/sessions/*/chat/*.jsonl
exits 0 sessionfs save work
line=$(sessionfs cat chat | grep -n sessionfs-flattened- | cut -d : -f 1)
has "the model will not see this edit.* on line $line of the whole log" <(cat out err)
exits 0 sessionfs edit chat -- sed "${line}s/question 2/question two/"; lacks 'will not see' err
lacks 'question 2' <(sessionfs show --context chat)

sessionfs mount $MNT
sed -i 's/answer [12]/a reply/g' $LOG; lacks . $MNT/errors
sed -i 's/question two/question 2/g' $MNT/turns/$P/0002.jsonl; has ': unsent-edit: ' $MNT/errors
