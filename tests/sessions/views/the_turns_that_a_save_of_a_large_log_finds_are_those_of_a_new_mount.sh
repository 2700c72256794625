# needs: fuse
add_log chat turns=8
long=$(head -c 60000 /dev/zero | tr '\0' x)
sessionfs edit chat -- sed -E "s/answer [1-8]/& $long/; s/x{100}/&&&&&&&&&&/g" >out
test "$(sessionfs cat chat | wc -c)" -gt $((4 << 20))
turns=$MNT/turns/$P
sessionfs mount --threads 2 "$MNT"
sed -i 's/answer 2/a longer reply/' "$turns/0002.jsonl"
sed -i 's/answer 5 x*/five/' "$turns/0005.jsonl"
sha256sum "$turns"/* >after_saves
cat "$turns"/* | cmp - "$LOG"
sessionfs unmount "$MNT"

sessionfs mount --threads 1 "$MNT"
sha256sum "$turns"/* | cmp - after_saves
has '"five"' "$turns/0005.jsonl"
