# needs: harness jq
add_log sound; add_log chat poisoned
echo '{"op":"resume","id":"chat"}' | { harness home "$DSH_HOME" || true; } >answer
text=$(jq -r '[.. | strings] | max_by(length)' answer)
echo "$text" >text; has 'web/brave-search-request' text
exits 1 sessionfs check "$text"; has '^Untitled session \(chat, .*will not open' out; has 'Checked 1 log' out
