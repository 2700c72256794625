# needs: fuse
add_log chat
tar -cf all.tar -C $ROOT .; gzip -k all.tar
for archive in all.tar all.tar.gz; do exits 2 sessionfs mount $archive $MNT; has 'archive, not a log' err; done
test ! -e $MNT
sessionfs mount -o sync,dirsync,lazytime,strictatime $MNT
sed s/answer/reply/ $LOG >text; dd if=text of=$LOG bs=100 status=none
is "$(ls $MNT/history/$P)" 0001.jsonl
