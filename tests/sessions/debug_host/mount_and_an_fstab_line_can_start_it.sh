# needs: fuse root
source "$PARTS/other_users.sh"
add_log chat
mount --bind bin /usr/local/bin; mkdir $MNT
mount -t fuse.sessionfs $DSH_HOME $MNT -o ro,allow_other
has answer $LOG; fails touch $LOG; umount $MNT
echo "$ROOT $MNT fuse.sessionfs noauto,nofail,x-systemd.automount,state_dir=$PWD/kept,keep=1,allow_drop 0 0" >fstab
mount --fstab fstab $MNT
sed -i 13q $LOG; test -d kept/history
is "$(findmnt -no SOURCE,FSTYPE $MNT)" "$ROOT fuse.sessionfs"; umount $MNT
