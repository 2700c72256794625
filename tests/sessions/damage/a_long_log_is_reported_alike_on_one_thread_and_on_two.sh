# needs: zstd
add_log chat
for seq in $(seq 19 78); do
    printf '{"type":"my/note","seq":%d,"time":1,"data":{"text":"%s"}}\n' "$seq" "$(head -c 90000 /dev/urandom | base64 -w 0)" | zstd -q
done >>"$STORED"
printf 'overwritten' | dd of="$STORED" bs=1 seek=3000000 conv=notrunc status=none
for command in 'check --json' 'show --json chat'; do
    read -ra words <<<"$command"
    exits 1 sessionfs "${words[@]}" --threads 1
    mv out serial
    exits 1 sessionfs "${words[@]}" --threads 2
    cmp serial out
    cat out err >both
    has damaged both
done
