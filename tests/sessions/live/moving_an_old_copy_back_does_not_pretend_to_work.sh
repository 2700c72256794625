# needs: fuse
add_log chat
sessionfs mount $MNT; cp $LOG original
sed -i.bak s/answer/reply/ $LOG; mv $LOG.bak $LOG; cmp original $LOG
cp $LOG $LOG.copy; sed -i s/answer/reply/ $LOG
fails mv $LOG.copy $LOG; has 'use `cp`' $MNT/errors
cp $LOG.copy $LOG; cmp original $LOG
