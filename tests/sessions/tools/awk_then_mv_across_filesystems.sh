# needs: fuse zstd
source "$PARTS/saves.sh"
save() {
    awk '{ sub(ENVIRON["FROM"], ENVIRON["TO"]) } 1' $F >tmp && mv tmp $F
}
saves $LOG heard
