# needs: fuse
# The judge must read the old version to see that the fault is old. Two copies of this row do not fit under the cap.
length=$((512 << 20))
{ printf '{\n"'; head -c $((length - 2)) /dev/zero | tr '\0' x; echo '"'; } | zstd -q >$ROOT/long.jsonl.zst
(ulimit -v $((1024 * 1024)); sessionfs mount $MNT)
echo 0 >>$MNT/sessions/long.jsonl
[ "$(zstd -dc $ROOT/long.jsonl.zst | wc -c)" = $((length + 5)) ]
