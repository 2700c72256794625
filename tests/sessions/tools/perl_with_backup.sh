# needs: fuse zstd perl
source "$PARTS/saves.sh"
save() {
    perl -pi.bak -e "$EDIT" $F
}
saves $LOG heard
