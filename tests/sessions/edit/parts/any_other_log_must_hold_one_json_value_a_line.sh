sessionfs edit rollout.jsonl.zst -- sed 2d
exits 1 sessionfs edit rollout.jsonl.zst -- sed '1s/1/one/'; has ':1:6: json: ' err
exits 1 sessionfs edit rollout.jsonl.zst -- sed '$d'; has 'events-dropped' err
sessionfs edit rollout.jsonl.zst -- sed 's/three/3/'
is "$(sessionfs cat rollout.jsonl.zst | tr '\n' ' ')" '{"a":1} "3" '
