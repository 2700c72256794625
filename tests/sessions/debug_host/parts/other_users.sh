# Gives the session `as UID COMMAND…`, a binary that others can run, and a /dev/fuse that they can open.
# It starts the session again in a mount namespace that ends with it, so source this first.
if [ -z "${IN_NAMESPACE:-}" ]; then
    chmod 755 . home home/.dsh; mkdir bin dev; cp "$(command -v sessionfs)" bin
    IN_NAMESPACE=1 exec unshare --mount bash -c 'source "$REPOSITORY/tests/common/session.sh"; source "$SESSION_FILE"'
fi
mount -t tmpfs tmpfs dev; mknod -m 666 dev/fuse c 10 229; mount --bind dev/fuse /dev/fuse
trap 'umount -f -l $MNT 2>/dev/null || true' EXIT
export PATH=$PWD/bin:/usr/sbin:/usr/bin:/sbin:/bin
as() { setpriv --reuid $1 --regid $1 --clear-groups "${@:2}"; }
