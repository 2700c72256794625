sessionfs mount $MNT
sed -i '/^#sessionfs/d' $LOG
sed 12,14d text | cmp - $LOG
