# needs: fuse
add_log chat
exits 2 sessionfs mount nothing $MNT; has 'nothing: no session in' err
exits 2 sessionfs mount $ROOT $ROOT/mnt; has 'mountpoint is inside the root' err
exits 2 sessionfs mount $ROOT $HOME; has 'is inside the mountpoint' err
exits 2 sessionfs mount --state-dir $ROOT/state $MNT; has 'state folder is inside the root' err
exits 2 sessionfs mount -o nonsense $MNT; has 'unknown mount option nonsense' err
exits 2 sessionfs unmount $HOME; has 'not mounted' err
test ! -e $MNT; test ! -e $ROOT/mnt
is "$(sessionfs mount $MNT 2>&1)" ""
exits 2 sessionfs mount $MNT; has 'already mounted' err
exec 3<$LOG
exits 2 sessionfs unmount $MNT; has 'in use.*--lazy' err
sessionfs unmount --lazy $MNT
is "$(wc -l <&3)" 20
