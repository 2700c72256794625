# needs: harness jq zstd
for release in $(installed 0.2.1rc2 0.1.5rc1 0.1.2rc1); do
    rm -rf ${ROOT:?}/*; add_recording --harness $release --only chat --only tools
    # The prompt is also queued, a title and in a title's request; the call is also in a reply and in its pieces.
    is "$(sessionfs grep --json 'Write a greeting file' | jq -c '[.id, .turn, .role]')" '["tools",1,"user"]'
    is "$(sessionfs grep --json -F 'wc -c greeting.txt' | jq -c '[.turn, .kind]')" '[1,"call"]'
    is "$(sessionfs grep --json -F '"quoted" back\slash' chat | jq -r .role | sed -n 1p)" user
    for id in chat tools; do
        sessionfs cat $id >rows; sessionfs show --turns --json $id >turns
        is "$(jq -s 'map(.tokens) | add' turns)" "$(jq -s 'map(select(.type == "assistant/message").data.usage
            | .inputTokens + .outputTokens + (.cacheReadTokens // 0) + (.cacheWriteTokens // 0)) | add' rows)"
        is "$(sessionfs ls --json $id | jq -c '[.turns, .tokens]')" "$(jq -cs '[length, (map(.tokens) | add)]' turns)"
        is "$(jq -s '.[-1].last_line' turns)" "$(wc -l <rows)"
        jq -r '"\(.first_line) \(.last_line) \(.bytes)"' turns | while read -r first last bytes; do
            sed -n "$first,${last}p" rows >turn; is "$(wc -c <turn)" $bytes
            is "$(jq -rs '[.[0].data.target, (.[].type | select(startswith("turn/")))] | join(" ")' turn)" \
                'next-turn turn/start turn/end'
        done
    done
done
