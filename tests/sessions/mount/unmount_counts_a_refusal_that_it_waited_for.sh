# needs: fuse
add_log chat
sessionfs mount --pre-save "touch $PWD/running; sleep 1; false" $MNT
sed -i s/answer/reply/ $LOG 2>/dev/null &
eventually test -e running
exits 0 sessionfs unmount $MNT; has '0 saves stored, 1 refused' out

sessionfs mount $MNT
(cd $MNT; touch $OLDPWD/inside; sleep 0.7; sed -i 5d $LOG 2>/dev/null || true; sleep 0.1) &
eventually test -e inside
exits 0 sessionfs unmount $MNT; has '0 saves stored, 1 refused' out
