# needs: fuse zstd ed
source "$PARTS/saves.sh"
save() {
    printf '%s\n' ",$EDIT" w q | ed -s $F
}
saves $LOG heard
