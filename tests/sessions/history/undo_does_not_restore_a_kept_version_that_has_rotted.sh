add_log chat
sessionfs edit $STORED -- sed s/answer/reply/; tree >before
echo >>$STATE/history/$STORED/0001.jsonl.zstd
exits 1 sessionfs undo; has 'no longer matches its receipt' err; tree | cmp - before
