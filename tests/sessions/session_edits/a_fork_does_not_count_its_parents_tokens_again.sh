# needs: jq
tokens() { sessionfs ls --json | jq --arg id "$1" 'select(.id == $id).tokens'; }
for format in 0 3 4; do
    rm -rf "${ROOT:?}"/*
    add_log chat format=$format plain
    sed -i '/"assistant\/message"/s/"data":{/&"usage":{"inputTokens":100,"outputTokens":1},/' "$STORED"
    touch -d 2020-01-01 "$STORED"
    id=$(sessionfs fork chat 1-2)
    is "$(tokens chat) $(tokens "$id")" '303 0'

    # The fork's own turn counts, and each inherited turn still shows what it cost.
    fork=$(echo "$ROOT"/*/"$id"/session*.jsonl)
    tail -n 6 "$STORED" | jq -c '.seq += 1' >>"$fork"
    is "$(tokens "$id")" 101
    is "$(sessionfs show --turns --json "$fork" | jq -cs 'map(.tokens)')" '[101,101,101]'
done
