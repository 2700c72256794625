echo plum-Ladder-4096 >secrets
add_log chat plain turns=40
sed -i 's/answer 1/plum-Ladder-4096/' $STORED
# The first half of the secret comes earlier in the frame, so the compressed bytes do not spell the whole.
printf '{"type":"acme/note","data":"%s plum-Ladder-4096"}\n' "$(printf 'plum-Ladder-%.0s' {1..50})" | zstd >frame
lacks plum-Ladder-4096 frame
rows=$(wc -l <$STORED)
cat frame >>$STORED
{ seq 5000; cat frame; } >$DSH_HOME/notes.txt

exits 1 sessionfs redact --from secrets
cat out err >said
has "jsonl: a secret cannot be ruled out in the compressed data that starts on line $((rows + 1));" said
has 'notes.txt: .*cannot be searched' said
lacks plum-Ladder-4096 $STORED
