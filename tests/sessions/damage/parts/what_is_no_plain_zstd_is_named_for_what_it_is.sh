cp text plain.jsonl.zstd; exits 1 sessionfs cat plain.jsonl.zstd; has 'uncompressed text' err
sessionfs edit plain.jsonl.zstd -- sed 1d; zstd -dc plain.jsonl.zstd | cmp - text
gzip <text >gzip.jsonl.zstd; exits 1 sessionfs cat gzip.jsonl.zstd; has 'gzip data' err
split -l 3 text sample-; zstd -q --train sample-* --maxdict 2000 -o words 2>/dev/null
zstd -q -D words text -o dictionary.jsonl.zst
exits 1 sessionfs cat dictionary.jsonl.zst; has 'limit: .*need a zstd dictionary.*-D' err
zstd -q --long=28 <text >window.jsonl.zst
exits 1 sessionfs cat window.jsonl.zst; has 'limit: .*128 MiB.*--long' err
