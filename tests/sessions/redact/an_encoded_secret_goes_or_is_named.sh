secret='plum/Ladder+4096 quince?'
echo "$secret" >secrets
add_log chat
sessionfs edit $STORED -- sed "s|answer 1|Basic $(printf 'ann:%s' "$secret" | base64)|g; s|answer 2|?key=plum%2fLadder%2B4096+quince%3F|g"
exits 0 sessionfs redact --from secrets
sessionfs cat $STORED >text; has 'Basic YW5uO\[REDACTED\]"' text; has 'key=\[REDACTED\]"' text
sessionfs check

# No line of these files has enough of the secret to be noticed alone.
mkdir $DSH_HOME/storages
printf 'ann:%s' "$secret" | base64 -w 12 | tee $DSH_HOME/storages/wrapped >$ROOT/notes.txt
exits 1 sessionfs redact --from secrets
has 'storages/wrapped: .* still holds a secret' err; has 'notes.txt: .* still holds a secret' err
