# needs: fuse zstd jq
source "$PARTS/saves.sh"
save() {
    jq -rR 'sub(env.FROM; env.TO)' $F >tmp && mv tmp $F
}
saves $FRAMES/000004.jsonl heard
