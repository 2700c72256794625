# needs: fuse python3
add_log chat
sessionfs mount $MNT; sessionfs mount --state-dir state2 mnt2
sed 's/answer 1/first/' $LOG >$LOG.tmp
sed -i 's/answer 2/second/' mnt2/sessions/$P
fails mv $LOG.tmp $LOG; has ': stale: the log was replaced' $MNT/errors

exits 1 sessionfs edit $STORED -- sh -c "sed 's/answer 1/first/'; sed -i 's/answer 3/third/' $LOG"
has ': stale: ' err

fails python3 -c '
import os, subprocess
text = open(os.environ["LOG"]).read()
subprocess.run(["sessionfs", "edit", os.environ["STORED"], "--", "sed", "s/question 1/fourth/"], check=True)
with open(os.environ["LOG"], "w") as log: log.write(text.replace("answer 1", "first"))'
has 'Stale file handle' err
is "$(grep -Eo 'first|second|third|fourth' $LOG | xargs)" "fourth second third"
