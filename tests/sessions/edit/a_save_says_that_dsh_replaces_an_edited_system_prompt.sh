# needs: jq python3 zstd
PARTS=$REPOSITORY/tests/sessions/turn_edits/parts
# shellcheck source=tests/sessions/turn_edits/parts/tangled.sh
source "$PARTS/tangled.sh"
for format in 0 3 4; do
    add_tangled $format
    use chat
    touch -d 2020-01-01 "$STORED"
    # In format 0 the model and the system prompt share a row.
    sessionfs edit chat -- sed 's/deepseek-v4-flash/deepseek-v4-pro/' >all 2>&1
    has ': saved: ' all; lacks 'system prompt' all
    sessionfs edit chat -- sed 's/brief\./long./' >all 2>&1
    has 'DSH replaces the system prompt with its own' all
    is "$(sessionfs show --context --json chat | jq -r 'select(.kind == "system").subject')" '(DSH replaces this with its own)'
done
