# needs: fuse root
add_log chat
mkdir -p $STATE; mount -t tmpfs -o size=256k tmpfs $STATE
sessionfs mount $MNT; sed -i s/answer/reply/ $LOG; sed s/reply/retort/ $LOG >new; tree >before
fails dd if=/dev/zero of=$STATE/filler
fails sed -i s/reply/retort/ $LOG; has 'No space left' err
fails cp new $LOG
tree | cmp - before; has 'could not be kept' $MNT/errors
