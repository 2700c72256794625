# needs: fuse zstd node
source "$PARTS/saves.sh"
save() { node "$PARTS/save_sync.mjs"; }
saves $LOG heard
