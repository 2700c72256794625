# Gives the session loop-mounted filesystems, and `cut_power`. The root is on the first of $DISKS and the state folder on
# the last. With $CUT 2, ext4 forgets all that was not synced; with 1, only such data, and keeps the names.
export DSH_HOME=$PWD/${DISKS[0]}/home XDG_STATE_HOME=$PWD/${DISKS[-1]}/state
export ROOT=$DSH_HOME/sessions STATE=$XDG_STATE_HOME/sessionfs

mount_all() { for disk in "${DISKS[@]}"; do mount -o loop,commit=600,noauto_da_alloc $disk.img $disk; done; }
cut_power() {
    for disk in "${DISKS[@]}"; do mountpoint -q $disk; done
    python3 -S -c 'import fcntl, os, struct, sys
for disk in sys.argv[2:]: fcntl.ioctl(os.open(disk, os.O_RDONLY), 0x8004587D, struct.pack("I", int(sys.argv[1])))' $CUT "${DISKS[@]}"
    umount "${DISKS[@]}"; mount_all
}
for disk in "${DISKS[@]}"; do mkdir $disk; truncate -s 16M $disk.img; mkfs.ext4 -q $disk.img; done
trap 'cat step >&2; umount "${DISKS[@]}"' EXIT; mount_all
