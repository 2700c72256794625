sessionfs repair zeros.jsonl.zst >out; is "$(sessionfs cat zeros.jsonl.zst)" '{"a":1}'
exits 1 sessionfs repair broken.jsonl.zst; has 'sessionfs edit ' out
