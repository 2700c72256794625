# needs: fuse jq
add_log chat
sessionfs mount $MNT; cp $STORED original
sed -i 's/answer 2/reply 2/' $LOG
exits 1 diff $MNT/history/$P/0001.jsonl $LOG; is "$(head -n 1 out)" 12c12
sessionfs history --json >receipt
field() { jq -r ".$1" receipt; }
is "$(field path) $(field rows_changed) $(field frames_changed)" "$STORED 1 1"
is "$(field sha256_before)  -" "$(sha256sum <original)"
is "$(field sha256_after)  -" "$(sha256sum <$STORED)"
is "$(field command)" "sed -i 's/answer 2/reply 2/' $LOG"
cmp original $(field kept)
(cd $(dirname $(field kept)) && sha256sum -c --quiet SHA256SUMS)
sessionfs history >out; has "save  $STORED" out
is "$(stat -c %a $STATE)" 700
is "$(ls -A $(dirname $STORED) | xargs)" "session.lock session.v4.jsonl.zstd"
fails cp original $MNT/history/$P/0001.jsonl; fails rm -f $MNT/history/$P/0001.jsonl
