# needs: fuse zstd perl
source "$PARTS/saves.sh"
save() {
    perl -pi -e "$EDIT" $F
}
saves $LOG heard
