# needs: fuse zstd sponge
source "$PARTS/saves.sh"
save() {
    sed "$EDIT" $F | TMPDIR=$(dirname $F) sponge $F
}
saves $LOG heard
