# needs: fuse zstd rsync
source "$PARTS/saves.sh"
save() {
    rsync -I $NEW $F
}
saves $LOG heard
