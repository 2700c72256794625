add_log chat
add_log chat format=0 turns=2
exits 0 sessionfs edit --allow-drop $ROOT/*/chat/session.jsonl.zstd -- sed 7q
has "DSH reads $STORED instead" err; has 'restart DSH' err
