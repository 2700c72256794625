# needs: jq
source "$PARTS/family.sh"
for format in 0 3 4; do
    rm -rf "${ROOT:?}"/*
    add_log chat format=$format
    before=$(tree)
    is "$(sessionfs fork chat --dry-run)" ''
    is "$(tree)" "$before"

    exits 0 sessionfs fork chat 1,3
    id=$(cat out)
    [[ $id =~ ^session-[0-9a-f-]{36}$ ]]
    is "$(header "$id" .parentSession)" chat
    is "$(sessionfs cat "$id" | grep -o 'answer [0-9]' | paste -sd ,)" 'answer 1,answer 3'
    is "$(stat -c %a "$ROOT/--tmp--/$id"/session*.zstd)" 600
    sessionfs check >out

    # A fork of a fork, and an edit of what it inherits.
    second=$(sessionfs fork "$id")
    sessionfs drop "$second" 1 >out
    sessionfs check >out
    for _ in 1 2 3; do sessionfs undo >out; done
    is "$(tree)" "$before"
    is "$(folders)" --tmp--/chat
done
