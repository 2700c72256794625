sessionfs mount $FLAGS $MNT
tail -s 0.1 -f $LOG >small & tail -s 0.1 -F $LOG >capital 2>/dev/null &
eventually has 'answer 3' small; eventually has 'answer 3' capital
head -c 50 appended >>$STORED; sleep 0.7; tail -c +51 appended >>$STORED
eventually has 'answer 4' small
tail -n 16 $LOG >wanted; eventually cmp wanted small
sessionfs edit $STORED -- sed s/answer/reply/
eventually has 'reply 4' capital
