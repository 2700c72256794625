# needs: harness jq
# time limit: 300
for release in 0.1.5rc1 0.1.2rc1; do
    rm -rf "${ROOT:?}"/* upgraded; add_recording --harness $release --only tools
    # An export holds what an upgrade writes, without the turn that follows it here.
    cp -r "$ROOT" upgraded; harness record --rate 0 --migrate upgraded >/dev/null
    last=$(sessionfs cat tools | jq -s 'map(.time // 0) | max')
    sessionfs cat upgraded/*/tools | jq -c --argjson last "$last" 'select((.time // 0) <= $last)' >export.jsonl
    has '"version":4' export.jsonl; before=$(tree)
    exits 0 sessionfs import export.jsonl; has 'has the same rows already' out; is "$(tree)" "$before"

    jq -c 'if .type == "user/message" then .data.content[0].text += "!" else . end' export.jsonl >edited.jsonl
    for other in edited.jsonl upgraded/*/tools; do
        exits 0 sessionfs import "$other" --dry-run; has 'the session tools as session-' out
    done
done
