sessionfs cat $STORED >text
shows() { sessionfs mount $1 $MNT; is "$(cd $MNT/sessions; find . -type f | sort | xargs)" "$2"; }
for case in "$DSH_HOME ./$P" "$ROOT/--tmp-- ./chat/session.v4.jsonl" "$ROOT/--tmp--/chat ./session.v4.jsonl"; do
    shows $case; sessionfs unmount $MNT
done
shows codex ./2025/01/02/rollout-1.jsonl; sed -i s/meta/data/ $MNT/sessions/*/*/*/*; sessionfs unmount $MNT

mkdir reports; cp $STORED reports/ana.jsonl.zstd; cp $STORED reports/bug-12.zstd; cp $STORED reports/attachment
cp $STORED reports/session.jsonl.zstd; cp text reports/plain.txt
shows reports "./ana.jsonl ./attachment ./bug-12 ./plain.txt ./session.jsonl"
for log in ana.jsonl bug-12 session.jsonl; do
    fails sed -i 5d $MNT/sessions/$log; sed -i 1s/chat/any-id/ $MNT/sessions/$log
done
sessionfs unmount $MNT
for log in attachment plain.txt; do
    shows reports/$log ./$log; cmp text $MNT/sessions/$log
    fails sed -i 5d $MNT/sessions/$log; sed -i s/answer/reply/ $MNT/sessions/$log
    cmp text $MNT/history/$log/0001.jsonl; sessionfs undo $MNT/sessions/$log; cmp text $MNT/sessions/$log
    sessionfs unmount $MNT
done
is "$(ls -A reports | wc -l)" 5
