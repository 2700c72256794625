# needs: fuse zstd
source "$PARTS/saves.sh"
save() {
    cp -a $NEW $F
}
saves $LOG heard
