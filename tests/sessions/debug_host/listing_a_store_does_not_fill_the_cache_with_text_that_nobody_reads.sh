# needs: fuse zstd jq
mkdir logs
for n in $(seq 100 299); do seq -f "\"$n %0999g\"" 1000 | zstd >logs/$n.jsonl.zst; done
sessionfs mount logs $MNT
is "$(ls -l $MNT/sessions | grep -c ' 1006000 ')" 200
test "$(awk '/VmHWM/ {print $2}' /proc/$(jq .pid $MNT/.sessionfs)/status)" -lt $((100 * 1024))
