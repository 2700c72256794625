rewrite() { touch -r $2 time; dd if=$1 of=$2 conv=notrunc status=none; touch -r time $2; }
sessionfs mount $MNT; sleep 0.1; cat $LOG $MNT/sessions/a.jsonl >/dev/null
sed s/answer/ANSWER/ text >loud; rewrite loud $STORED; cmp loud $LOG
sessionfs unmount $MNT; rewrite second $ROOT/a.jsonl.zst
sessionfs mount $MNT; is "$(cat $MNT/sessions/a.jsonl)" '[1,2,3]'; sessionfs unmount $MNT
for spoil in 'sed -i s/./x/40' 'truncate -s 30' 'cp text' 'truncate -s 0'; do
    for file in cache/sessionfs/index/*; do LC_ALL=C $spoil $file; done
    sessionfs cat $STORED | cmp - loud
done
rm -r cache; touch cache; sessionfs cat $STORED | cmp - loud
