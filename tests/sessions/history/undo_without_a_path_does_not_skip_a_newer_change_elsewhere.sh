add_log chat
stored_log report >report.jsonl.zstd
sessionfs edit chat -- sed 's/answer 1/a reply/' >out
sessionfs edit report.jsonl.zstd -- sed 's/answer 2/a reply/' >out
tree >edited
fails sessionfs undo; has 'sessionfs undo .*report.jsonl.zstd.*sessionfs undo .*sessions' err; tree | cmp - edited
sessionfs undo report.jsonl.zstd >out
sessionfs undo >out; has 'answer 1' <(sessionfs cat chat)
