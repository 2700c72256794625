# needs: fuse root
add_log chat
mkdir -p $STATE; mount -t tmpfs -o size=256k tmpfs $STATE
sessionfs mount $MNT; sed -i s/answer/reply/ $LOG; sed s/reply/retort/ $LOG >new
fails dd if=/dev/zero of=$STATE/filler
fails cp new $LOG; fails sed -i s/reply/retort/ $LOG; lacks 'is kept as' $MNT/errors
fails sessionfs edit $STORED -- cat new; lacks 'is kept as' err

# What was typed is kept elsewhere.
truncate -s -4k $STATE/filler
TMPDIR=$PWD EDITOR="cp $PWD/new" fails sessionfs edit $STORED
cmp new "$(sed -n 's/.*is kept as //p' err)"
