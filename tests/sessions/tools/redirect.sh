# needs: fuse zstd
source "$PARTS/saves.sh"
save() {
    cat $NEW >$F
}
saves $LOG heard
