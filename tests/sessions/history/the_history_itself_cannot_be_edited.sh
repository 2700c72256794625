add_log chat poisoned
tree >original; sessionfs repair; tree $STATE >before
exits 1 sessionfs edit --state-dir another $STATE/history/$STORED/0001.jsonl.zstd -- sed s/answer/reply/; has "history" err
tree $STATE | cmp - before; sessionfs undo; tree | cmp - original
