# needs: fuse python3 rg less
add_log chat
stored_log chat plain >text
snapshot() { find $ROOT -printf '%p %s %T@ %C@\n'; }; snapshot >before
HOME=/proc/none XDG_STATE_HOME='' XDG_CACHE_HOME='' sessionfs mount --read-only $ROOT $MNT
for write in "sed -i s/a/b/ $LOG" "cp text $LOG" "rm $LOG" "touch $LOG.x" "chmod 644 $LOG" "mkdir $MNT/sessions/x"; do
    fails $write; has 'Read-only file system' err
done
is "$(grep -r 'answer 2' $MNT/sessions | wc -l) $(rg --mmap -c answer $LOG)" "1 3"
less $LOG | cmp - text; tac $LOG | tac | cmp - text
is "$(find $MNT -type f | wc -l)" 14
python3 -c '
import mmap, os
assert mmap.mmap(os.open(os.environ["LOG"], os.O_RDONLY), 0, prot=mmap.PROT_READ)[:] == open("text", "rb").read()'
snapshot | cmp - before
sessionfs edit $STORED -- sed 's/answer/a longer answer/'; sessionfs cat $STORED | cmp - $LOG
