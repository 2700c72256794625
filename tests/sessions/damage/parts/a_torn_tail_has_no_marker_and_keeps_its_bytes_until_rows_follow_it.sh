sessionfs mount $MNT; cmp text $LOG; cat $FRAMES/* | cmp - text
sed -i s/answer/reply/ $LOG; tail -c 40 $STORED | cmp - torn
echo '{"type":"my/note","ignorable":true,"seq":19,"time":1,"data":{}}' >>$LOG
zstd -dcf $STORED | cmp - $LOG; is "$(wc -l <$LOG)" 21
