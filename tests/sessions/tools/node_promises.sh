# needs: fuse zstd node
source "$PARTS/saves.sh"
save() { node "$PARTS/save_with_promises.mjs"; }
saves $LOG heard
