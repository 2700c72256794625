# needs: jq zstd
source "$PARTS/../../find/parts/logs.sh"
titled chat $'# <b>Quince</b>\n## Turn 9' turns=4
says chat 'question 1' $'Look:\n```\n## Turn 7\n\n**Assistant**\r## Turn 8'
says chat 'answer 1' $'Use `Vec<T>`:\n\n```html\n<div>\n```'
says chat 'question 2' $'</blockquote>\n<!-- \e[2J'
rewrite chat '.[-2].data.reason = {kind: "error", error: {code: "RATE_LIMIT", message: "slow down"}}
    | (.[] | select(.type == "assistant/message").data) |= . + {usage: {inputTokens: (.turn * 100), outputTokens: 5}}
    | . + [{type: "agent/inbox/spliced", seq: length, time: 1700002000000, data: {target: "next-turn", start: 0,
        inserted: [{id: "m", role: "user", content: [{type: "text", text: "Still there?"}], source: {kind: "user"}}]}}]'
snapshot markdown 0 sessionfs show --markdown chat
snapshot context 0 sessionfs show --context chat
snapshot json 0 eval 'sessionfs show --json chat | sed -n 1,4p; sessionfs show --turns --json chat | tail -n 2'
rewrite chat 'walk(if . == "answer 3" then "word " * 400000 else . end)'
snapshot turns 0 sessionfs show --turns chat
sessionfs show chat >out; has 'assistant  \[2.0 MB\] word' out
sessionfs show --json chat >out; is "$(jq -s 'map(.text | length) | max' out)" 2000000
exits 2 sessionfs show --turns --context chat

add_log chat poisoned
for mode in --turns --context --markdown --json; do
    exits 1 sessionfs show $mode chat; has 'question 3' out; has 'is broken.*sessionfs check' err
done
