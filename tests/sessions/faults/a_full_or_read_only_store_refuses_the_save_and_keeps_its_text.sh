# needs: fuse root
add_log chat
mkdir small; mount -t tmpfs -o size=256k tmpfs small; cp -a $ROOT/. small; tree small >before
sessionfs mount small $MNT; sed s/answer/reply/ $LOG >new
fails dd if=/dev/zero of=small/filler
fails cp new $LOG; has 'No space left' err; has ': io: .*free some space' $MNT/errors
rm small/filler; mount -o remount,ro small
fails cp new $LOG; has 'Read-only file system' err
fails sessionfs edit small/$P -- cat new; has 'Read-only file system' err
tree small | cmp - before; is "$(ls $MNT/rejected/$P | wc -l)" 3
mount -o remount,rw small; cp new $LOG; cmp new $LOG
