# needs: fuse zstd root setpriv unshare
source "$PARTS/demo.sh"
# In a mount namespace of its own, /dev/fuse gets the mode that distributions give it.
demo unshare --mount sh -ec '
    mkdir dev; mount -t tmpfs tmpfs dev; mknod -m 666 dev/fuse c 10 229; mount --bind dev/fuse /dev/fuse
    exec setpriv --reuid 65534 --regid 65534 --clear-groups "$0"'
has '^. sed -i ' out
