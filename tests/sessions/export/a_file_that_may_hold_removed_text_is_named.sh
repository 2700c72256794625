add_log chat format=3; add_log chat
exits 0 sessionfs export chat -o first.zip; has 'v3.jsonl.zstd: warning: this file is in the zip too' err; lacks v4 err
sessionfs cat chat >"$(dirname $STORED)/session.v4.jsonl.bak"
exits 0 sessionfs export chat -o second.zip; has 'jsonl.bak: warning: this file is in the zip too' err
exits 0 sessionfs export chat --anonymize -o public.zip; lacks 'in the zip too' err
