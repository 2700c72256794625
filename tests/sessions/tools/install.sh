# needs: fuse zstd
source "$PARTS/saves.sh"
save() {
    install -m 600 $NEW $F
}
saves $LOG heard
