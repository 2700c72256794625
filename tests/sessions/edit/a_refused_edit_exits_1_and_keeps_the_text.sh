add_log chat
tree >before
exits 1 sessionfs edit $STORED -- sed '4s/}$//'
has 'session.v4.jsonl.zstd:4:[0-9]+: json: ' err
sessionfs cat $STORED | sed '4s/}$//' | cmp - "$(grep -o '/.*0001.jsonl' err)"
tree | cmp - before
