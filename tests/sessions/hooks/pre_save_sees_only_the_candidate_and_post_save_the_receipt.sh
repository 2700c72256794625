# needs: fuse zstd
add_log chat
add_log other turns=0
sessionfs mount $MNT \
    --pre-save 'cp -r "$SESSIONFS_CANARY_ROOT" canary; cp "$SESSIONFS_LOG" during; cat "$LOG" >read; rm -r "$SESSIONFS_CANARY_ROOT"/*' \
    --post-save 'cp "$SESSIONFS_RECEIPT" receipt; cp "$SESSIONFS_LOG" after'
cp $STORED original; cp $LOG text
sed -i s/answer/reply/ $LOG
is "$(tree canary)" "$(tree | grep chat)"
cmp original during; cmp text read; cmp after $STORED; has '"rows_changed":3' receipt
