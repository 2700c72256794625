# needs: jq zstd
source "$PARTS/edited.sh"
add_edited queued 4 'add("agent/inbox/spliced"; {target: "next-step", start: 0, inserted: [{content: "note", source: {kind: "acme"}}]}; {})'
add_edited signature 4 'turn([text("ask")]; [{type: "reasoning", text: "hm"}]; [])
    | .[-3].data.message.source.replayState = {response: {kind: "deepseek-messages", version: 1, model: "m"}, blocks: [{type: "reasoning", signature: "HALF"}]}'
add_log latin; edited_text latin 4 . | sed 's/answer 2/caf\xe9/' | compress >"$ROOT/--tmp--/latin/session.v4.jsonl.zstd"
exits 0 sessionfs repair; has '^2 healthy, 1 repaired' out
exits 0 sessionfs repair --warnings; has '^1 healthy, 2 repaired' out
exits 0 sessionfs check; has ' 0 warnings' out
