# needs: fuse zstd
source "$PARTS/saves.sh"
# shellcheck disable=SC2094 # That is the test.
save() {
    sed "$EDIT" $F >$F
}
saves $LOG heard
