# needs: fuse zstd
source "$PARTS/saves.sh"
save() {
    dd if=$NEW of=$F bs=100 status=none
}
saves $LOG heard
