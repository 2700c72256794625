# needs: fuse python3
add_log chat
sessionfs mount --allow-drop $MNT; tree >before
size=$(head -n 14 $LOG | wc -c)
fails truncate -s $size $LOG
fails truncate -s 0 $LOG
fails truncate -s +5 $LOG
fails truncate -s 1T $LOG
fails truncate -s 50M $LOG; eventually test -f $MNT/rejected/$P/0005.jsonl; test $(du -sk $STATE | cut -f1) -lt 1000
fails python3 -c "import os; os.truncate('$LOG', $size)"
truncate -s +0 $LOG
: >$LOG
head -n 14 $LOG | fails tee $LOG
tree | cmp - before
is "$(grep -c events-dropped $MNT/errors)" 5
sed -i 14q $LOG
is "$(stat -c %s $LOG)" $size
