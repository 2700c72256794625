sed -i '/^#sessionfs damaged/d; s/reply/answer/' $LOG
zstd -dc $STORED | cmp - text
