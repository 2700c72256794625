sessionfs mount $MNT
sed -i '/^#sessionfs/d' $LOG
sed 11,13d text | cmp - $LOG
