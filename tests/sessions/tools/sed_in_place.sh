# needs: fuse zstd
source "$PARTS/saves.sh"
save() {
    sed -i "$EDIT" $F
}
saves $LOG heard
