# needs: jq
add_log chat turns=9
cat >grow.jq <<'JQ'
if .type == "user/message" then .data.content[0].text += " word" * 100000 else . end
JQ
sessionfs edit chat -- jq -c -f grow.jq >out
sessionfs check chat >report
has 'context-window' report

exits 1 sessionfs hide chat --fit 100k
has 'nothing-left.*sessionfs trim' err
exits 0 sessionfs hide chat --fit 2m
has 'nothing to hide' out

eval "$(grep -o 'sessionfs hide .*--fit [0-9]*' report)" >out
has 'hid turns 1-6, which leaves about 375[0-9]{3} of 1125[0-9]{3} tokens' out
has "about $(grep -o '1125[0-9]*' out | tail -n 1) tokens" report
sessionfs check chat >report
lacks 'context-window' report
