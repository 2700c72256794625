# needs: fuse root
source "$PARTS/other_users.sh"
add_log chat poisoned
mkdir state cache $MNT; chown -R nobody: home state cache $MNT; user=$(id -u nobody)
as $user sessionfs mount $MNT
as $user sed -i "$MEND" $LOG
fails as $user sed -i 5d $LOG
fails as 4242 ls $MNT; has 'Permission denied' err; fails cat $LOG
exits 0 as $user sessionfs unmount $MNT; has '1 save stored, 1 refused' out
sessionfs check
