# needs: fuse root python3
add_log chat
stored_log other plain >text; new=${LOG/chat/other}
unshare --pid --fork sessionfs mount --foreground $MNT 2>terminal &
eventually test -d $MNT/sessions; mkdir $(dirname $new)
exits 137 python3 -c "import os; os.write(os.open('$new', os.O_WRONLY | os.O_CREAT), b''.join(open('text', 'rb').readlines()[:8])); os.kill(os.getpid(), 9)"
has ': unseen-writer: .*cp -a' $MNT/errors; test ! -e $new
cp -a text $new; cmp text $new
sed -i s/answer/reply/ $LOG; sed s/reply/answer/ $LOG >text; cp text $LOG; cmp text $LOG
sessionfs unmount --lazy $MNT
