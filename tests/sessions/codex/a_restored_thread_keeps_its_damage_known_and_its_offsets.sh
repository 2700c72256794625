# needs: fuse codex jq zstd python3
source "$PARTS/home.sh"
record plain
parent=$(rollout parent); shown=$MNT/sessions/${parent#"$CODEX_HOME"/sessions/}; cp $parent text
judge before parent fork

# Only the checksum is wrong, so every row is salvaged.
zstd -q --rm $parent; printf 'bad!' | dd of=$parent.zst bs=1 seek=$(($(wc -c <$parent.zst) - 4)) conv=notrunc status=none
sessionfs mount $CODEX_HOME/sessions $MNT; cp $shown backup; has ':1:1: damaged: ' $MNT/errors; sessionfs unmount $MNT
rm $parent.zst
sessionfs mount $CODEX_HOME/sessions $MNT; cp backup $shown; sessionfs unmount $MNT

cmp -n "$(wc -c <text)" text $parent
exits 1 sessionfs check $CODEX_HOME; has damaged out; lacks parent-link out
judge restored parent fork; cmp before restored
sessionfs repair $CODEX_HOME; sessionfs check $CODEX_HOME
judge repaired parent fork; cmp before repaired
