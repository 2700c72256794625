mkdir data
echo '{"a":1}' | tee data/one.jsonl >data/two.jsonl
exits 2 sessionfs check data
has 'skipped 2 plain .jsonl files' err
stored_log chat >data/chat.jsonl.zst
exits 0 sessionfs check data
has '1 healthy, 0 broken; skipped 2 plain .jsonl files' out
