exits 1 harness oracle $ROOT; is "$(jq -r 'select(.ok) | .id' out)" ""
sessionfs repair >out
harness oracle --resume $ROOT | jq -c 'select(.ok and .listed | not)' >&2
