# needs: fuse zstd
source "$PARTS/saves.sh"
save() {
    printf '%s\n' "$(cat $NEW)" >$F
}
saves $LOG unheard
