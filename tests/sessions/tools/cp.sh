# needs: fuse zstd
source "$PARTS/saves.sh"
save() {
    cp $NEW $F
}
saves $LOG heard
