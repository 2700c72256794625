# needs: fuse zstd
source "$PARTS/saves.sh"
save() {
    tee $F <$NEW >/dev/null
}
saves $LOG heard
