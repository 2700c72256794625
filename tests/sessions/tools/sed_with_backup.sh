# needs: fuse zstd
source "$PARTS/saves.sh"
save() {
    sed -i.bak "$EDIT" $F && grep -q 'answer 2' $F.bak
}
saves $LOG heard
