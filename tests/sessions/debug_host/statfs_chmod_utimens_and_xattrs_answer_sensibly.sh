# needs: fuse getfattr
add_log chat
sessionfs mount $MNT
is "$(stat -f -c '%b %S' $MNT)" "$(stat -f -c '%b %S' $ROOT)"
chmod 640 $LOG; touch -d '2020-01-02 03:04:05.678' $LOG
is "$(stat -c '%a %y' $STORED)" "640 2020-01-02 03:04:05.678000000 +0000"
is "$(getfattr -d $LOG)" ""; fails setfattr -n user.x -v y $LOG; has 'not supported' err
sed -i s/answer/reply/ $LOG; is "$(stat -c %a $STORED)" 640; test $(stat -c %Y $STORED) -gt 1600000000
sed s/reply/answer/ $LOG >new; touch -d @1500000000 new; chmod 666 new
cp -a new $LOG; is "$(stat -c '%a %Y' $STORED)" "640 1500000000"
sed 5d $LOG >new; fails cp -a new $LOG; is "$(stat -c '%a %Y' $STORED)" "640 1500000000"
