# needs: fuse python3
add_log chat
sessionfs mount $MNT; tree >before
sed s/answer/reply/ $LOG >new; sed 1s/chat/other/ new >other
mkdir $MNT/sessions/--tmp--/other
die() { python3 -c "import os; os.write(os.open('$2', os.O_WRONLY | os.O_CREAT | os.O_TRUNC), open('$1', 'rb').read()); os.kill(os.getpid(), $3)"; }
exits 137 die new $LOG 9
exits 143 die new $LOG 15
exits 137 die other $MNT/sessions/--tmp--/other/session.v4.jsonl 9
tree | cmp - before
is "$(grep -c ': killed: ' $MNT/errors)" 3
cmp new $MNT/rejected/$P/0001.jsonl
