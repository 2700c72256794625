# needs: fuse root
source "$PARTS/other_users.sh"
add_log chat
mkdir state cache $MNT; chown -R nobody: home state cache $MNT; user=$(id -u nobody)
as $user sessionfs mount -o auto_unmount $MNT
as $user grep -q answer $LOG
kill -9 "$(as $user grep -Po '"pid":\K\d+' $MNT/.sessionfs)"
eventually lacks " $MNT " /proc/mounts
