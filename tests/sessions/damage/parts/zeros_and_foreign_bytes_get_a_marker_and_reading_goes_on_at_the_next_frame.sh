sessionfs mount $MNT
sed -n 15p $LOG >marker; has "$CAUSE.* 0 salvaged" marker
sed -i d $FRAMES/000005.jsonl
zstd -dc $STORED | cmp - text
