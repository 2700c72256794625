add_log chat
add_log other turns=0
exits 2 sessionfs cat nothing.jsonl.zstd; has 'nothing.jsonl.zstd: there is no such file' err
exits 2 sessionfs cat $ROOT; has 'holds 2 logs' err
mkfifo pipe.jsonl.zstd; exits 2 sessionfs cat pipe.jsonl.zstd; has 'not a regular file' err
