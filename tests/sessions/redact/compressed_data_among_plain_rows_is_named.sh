echo plum-Ladder-4096 >secrets
add_log chat plain turns=40
sed -i 's/answer 2/plum-Ladder-4096/' $STORED
# zstd stores a short text as it is, so this one is long.
printf '{"type":"acme/note","data":"%s plum-Ladder-4096"}\n' "$(seq -s ' ' 3000)" | zstd >frame
lacks 'plum|Ladder' frame
rows=$(wc -l <$STORED)
cat frame >>$STORED
{ seq 5000; cat frame; } >$DSH_HOME/notes.txt

exits 1 sessionfs redact --from secrets
cat out err >said
has "jsonl: a secret cannot be ruled out in the compressed data that starts on line $((rows + 1));" said
has 'notes.txt: .*cannot be searched' said
lacks plum-Ladder-4096 $STORED
