# needs: fuse zstd vim
source "$PARTS/saves.sh"
save() {
    vim -Nes -u NONE -c 'set backupskip= backupcopy=yes' -c "%$EDIT" -c wq $F
}
saves $FRAMES/000004.jsonl heard
