# needs: fuse
add_log chat plain
row() { printf '{"type":"my/note","seq":%d,"time":1,"ignorable":true,"data":{"text":"%s"}}\n' "$1" "$2"; }
long=$(head -c 1000000 /dev/zero | tr '\0' x)
for seq in 19 20 21 22 23; do row $seq "$long"; done >>$STORED
sessionfs mount $MNT; cmp $LOG $STORED
exec 3<$LOG; cat <&3 >/dev/null

printf CHANGED! | dd of=$STORED bs=1 seek=2500000 conv=notrunc status=none; row 24 short >>$STORED
# The follower's guess must reach no one else, through memory or through the cache folder.
cat <&3 >followed; row 24 short | cmp - followed
cmp $LOG $STORED; sessionfs cat $STORED | cmp - $STORED
sed -i s/answer/reply/ $LOG; has 'CHANGED!' $STORED
