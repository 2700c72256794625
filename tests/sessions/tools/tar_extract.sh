# needs: fuse zstd
source "$PARTS/saves.sh"
save() {
    tar -C $ELSEWHERE -c $(basename $F) | tar -C $(dirname $F) -x
}
saves $LOG heard
