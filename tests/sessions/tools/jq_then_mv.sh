# needs: fuse zstd jq
source "$PARTS/saves.sh"
save() {
    jq -rR 'sub(env.FROM; env.TO)' $F >$F.tmp && mv $F.tmp $F
}
saves $LOG heard
