# needs: fuse
add_log chat
sessionfs mount --keep 2 $MNT
for n in 1 2 3 4 5 6; do sed -i "s/answer 1/&$n/" $LOG; fails sed -i "${n}s/{//" $LOG; done
is "$(ls $MNT/history/$P | xargs)" "0001.jsonl 0005.jsonl 0006.jsonl"
is "$(ls $MNT/rejected/$P | xargs)" "0001.jsonl 0005.jsonl 0006.jsonl"
(cd $STATE/history/$STORED && sha256sum -c SHA256SUMS) >out; is "$(wc -l <out)" 3
sessionfs undo; sessionfs undo
exits 1 sessionfs undo; has 'no longer kept' err
