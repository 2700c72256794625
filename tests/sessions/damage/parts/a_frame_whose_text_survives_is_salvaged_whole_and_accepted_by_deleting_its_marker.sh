sessionfs mount $MNT; ls -lR $MNT >/dev/null
sed -n 12p $LOG >marker; has "^#sessionfs damaged: .*$CAUSE.*hash [0-9a-f]{16}; 3 salvaged rows" marker
sed 12d $LOG | cmp - text; cat $FRAMES/* | cmp - $LOG
exits 1 sessionfs cat $STORED; cmp out $LOG; has ':12:1: damaged: ' err
fails sed -i 's/answer 2/reply 2/' $LOG; has ':13:1: damaged: .*deleting' $MNT/errors
fails sed -i 's/salvaged/rescued/' $LOG
fails sed -i '3i#sessionfs damaged' $LOG
sed -i -E 's/answer ([13])/reply \1/' $LOG; sed -n 12p $LOG | cmp - marker
