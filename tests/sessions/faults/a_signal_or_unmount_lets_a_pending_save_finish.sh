# needs: fuse
add_log chat
set -m
n=0
for stop in 'kill -INT $SERVER' 'kill -TERM $SERVER' 'sessionfs unmount $MNT'; do
    n=$((n + 1)); rm -f asked
    serve --pre-save 'touch asked; sleep 0.5'
    sed -i "s/answer $n/reply $n/" $LOG & saver=$!
    eventually test -e asked
    eval "$stop"; wait $SERVER; wait $saver
    has '1 save stored' terminal; lacks "$MNT " /proc/mounts
done
is "$(sessionfs cat $STORED | grep -c reply)" 3
