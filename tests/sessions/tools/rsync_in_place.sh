# needs: fuse zstd rsync
source "$PARTS/saves.sh"
save() {
    rsync -I --inplace $NEW $F
}
saves $LOG heard
