add_log chat
add_log chat format=0 poisoned
exits 0 sessionfs quarantine $STORED; has 'session.jsonl.zstd: warning: .*sessionfs repair' err
