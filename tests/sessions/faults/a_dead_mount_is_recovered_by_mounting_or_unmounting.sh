# needs: fuse
add_log chat
serve --pre-save 'kill -9 $PPID'; tree >before
sed s/answer/reply/ $LOG >new; fails cp new $LOG
fails cat $LOG; ls $(dirname $STORED)/.sessionfs-*.tmp
sessionfs mount $MNT; tree | cmp - before; has answer $LOG
is "$(ls $STATE/pending $STATE/tmp | xargs)" "$STATE/pending: $STATE/tmp:"
sessionfs unmount $MNT; lacks "$MNT " /proc/mounts
serve; kill -9 $SERVER; wait $SERVER || true
exits 0 sessionfs unmount $MNT; has 'had died' out; lacks "$MNT " /proc/mounts
