# needs: fuse zstd root unshare
source "$PARTS/demo.sh"
demo unshare --mount sh -c 'mount --bind /dev/null /dev/fuse && exec "$0"'
has 'FUSE is not available' out; has 'sessionfs checkout ' out; has '^2 files saved' out
