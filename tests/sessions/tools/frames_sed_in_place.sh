# needs: fuse zstd
source "$PARTS/saves.sh"
save() {
    sed -i "$EDIT" $F
}
saves $FRAMES/000004.jsonl heard
