# needs: fuse root
source "$PARTS/other_users.sh"
add_log chat
chown -R 4241:4241 $ROOT; sessionfs mount -o allow_other $MNT
sed -i s/answer/reply/ $LOG; fails sed -i 5d $LOG
as 4241 sed -i s/question/query/ $LOG
is "$(stat -c '%u %g %a' $STORED $(dirname $STORED)/session.lock | uniq)" "4241 4241 600"
for file in $LOG $FRAMES/000002.jsonl $MNT/history/$P/0001.jsonl $MNT/rejected/$P/0001.jsonl; do
    as 4241 cat $file >/dev/null
    fails as 4242 cat $file; has 'Permission denied' err
done
chmod 644 $STORED; sed -i s/query/question/ $LOG; eventually as 4242 cat $MNT/history/$P/0003.jsonl >/dev/null
chmod 600 $STORED; eventually fails as 4242 cat $MNT/history/$P/0003.jsonl
fails as 4242 cat $MNT/errors; fails as 4242 rm -f $LOG; fails as 4242 touch $FRAMES/x
