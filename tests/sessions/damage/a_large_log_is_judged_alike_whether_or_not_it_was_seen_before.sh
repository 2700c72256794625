# needs: zstd
add_log chat
for seq in $(seq 19 38); do
    printf '{"type":"my/note","seq":%d,"time":1,"data":{"text":"%s"}}\n' $seq "$(head -c 100000 /dev/urandom | base64 -w 0)" | zstd -q
done >>$STORED
cp $STORED whole
alike() {
    rm -rf $XDG_CACHE_HOME
    exits 1 sessionfs check --json --threads 2; mv out first; exits 1 sessionfs check --json --threads 2; cmp first out; has "$1" out
}
alike unknown-type
truncate -s -9 $STORED; alike torn-tail
cp whole $STORED; printf 'overwritten' | dd of=$STORED bs=1 seek=1000000 conv=notrunc status=none; alike damaged
