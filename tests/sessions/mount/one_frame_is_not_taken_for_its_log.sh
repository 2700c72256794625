# needs: fuse
add_log chat
sessionfs mount $MNT; sessionfs cat $FRAMES | cmp - $LOG
for command in cat edit quarantine; do exits 2 sessionfs $command $FRAMES/000001.jsonl; has 'one frame' err; done
