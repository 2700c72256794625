# needs: jq python3 zstd
source "$PARTS/tangled.sh"
add_tangled 4
snapshot edits 0 sessionfs hide quince 2,4 --dry-run
snapshot edits 0 sessionfs trim quince
snapshot edits 0 sessionfs drop quince 1
snapshot edits 1 sessionfs drop quince 7
