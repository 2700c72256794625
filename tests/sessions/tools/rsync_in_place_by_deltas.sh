# needs: fuse zstd rsync
source "$PARTS/saves.sh"
save() {
    rsync -I --inplace --no-whole-file $NEW $F
}
saves $LOG heard
