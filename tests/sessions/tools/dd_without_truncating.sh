# needs: fuse zstd
source "$PARTS/saves.sh"
save() {
    dd if=$NEW of=$F conv=notrunc,fsync status=none
}
saves $LOG heard
