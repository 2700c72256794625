# needs: fuse zstd
source "$PARTS/saves.sh"
save() {
    { head -n 5 $NEW; tail -n +6 $NEW; } >$F
}
saves $LOG heard
