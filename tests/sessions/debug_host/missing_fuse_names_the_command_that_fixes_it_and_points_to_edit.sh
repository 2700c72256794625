# needs: fuse root
source "$PARTS/other_users.sh"
add_log chat
mkdir $MNT; chown -R nobody: home $MNT; user=$(id -u nobody)
mount --bind /dev/null "$(readlink -f "$(command -v fusermount3)")"
exits 2 as $user sessionfs mount $MNT; has 'apt install fuse3.*sessionfs checkout.*sessionfs edit' err
chmod 600 dev/fuse
exits 2 as $user sessionfs mount $MNT; has 'chmod 666 /dev/fuse.*sessionfs checkout.*sessionfs edit' err
mount -t tmpfs tmpfs /dev; mknod -m 666 /dev/null c 1 3
exits 2 sessionfs mount $MNT; has 'modprobe fuse.*sessionfs checkout.*sessionfs edit' err
