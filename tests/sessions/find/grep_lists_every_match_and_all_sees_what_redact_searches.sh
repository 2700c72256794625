# needs: jq
# Each key lies in another kind of place. Pieces are cut so that each alone would match a part of its key.
folder=$ROOT/--tmp--/odd
mkdir -p "$folder"
{
    stored_log odd plain turns=1 | sed 's/question 1/sk-prompt1 and sk-prompt2\\nsk-prompt3/'
    cat <<'ROWS'
{"type":"acme/note","seq":90,"time":1,"ignorable":true,"data":{"sk-key":["sk-member","sk-\u0065scaped"]}}
{"type":"acme/call","seq":91,"time":1,"ignorable":true,"data":"{\"url\":\"/?t=%73k-percent\",\"a\":\"x\\nsk-nested\"}"}
{"type":"text-chunks","seq0":92,"time0":1,"data":{"turn":1,"step":7,"index":0,"dt":[0],"texts":["sk-acr","os"]}}
{"type":"acme/between","seq":94,"time":1,"ignorable":true,"data":{}}
{"type":"assistant/chunk","seq":95,"time":1,"data":{"turn":1,"step":7,"chunk":{"type":"text-delta","index":0,"text":"srows."}}}
{"type":"assistant/message","seq":96,"time":1,"data":{"turn":1,"step":8,"message":{"content":[{"type":"reasoning","text":"sk-thought"},{"type":"text","text":"sk-reply"}]},"stream":[{"type":"text-chunks","index":1,"texts":["sk-only","inpieces"]}]}}
{"type":"acme/carrier","seq":97,"time":1,"ignorable":true,"data":"{\"type\":\"text-chunks\",\"data\":{\"index\":0,\"texts\":[\"sk-car\",\"ried\"]}}"}
{"type":"acme/torn","data":{"text":"sk-unparsed","texts":["sk","-loose"
ROWS
} >"$folder/session.v4.jsonl"
keys() { sessionfs grep -o "$@" 'sk-[a-z0-9]+' | LC_ALL=C sort | paste -sd ' '; }

is "$(sessionfs grep --json 'sk-prompt.' | jq -c '[.match, .matches]')" '["sk-prompt1",["sk-prompt1","sk-prompt2","sk-prompt3"]]'
is "$(sessionfs grep --json 'sk-(thought|reply)' | jq -c '[.kind, .matches]')" '["reply",["sk-reply","sk-thought"]]'
is "$(sessionfs grep -o 'prompt2\n.*')" $'prompt2\nsk-prompt3'
exits 1 sessionfs grep -o sk-member
is "$(sessionfs grep --all --json sk-member | jq -c '[.kind, .role, .turn]')" '["string","event",1]'
is "$(keys --all)" "sk-acrossrows sk-carried sk-escaped sk-key sk-loose sk-member sk-nested sk-onlyinpieces sk-percent \
sk-prompt1 sk-prompt2 sk-prompt3 sk-reply sk-thought sk-unparsed"

sessionfs grep --all -o 'sk-[a-z0-9]+' | sessionfs redact --from - >out
exits 1 sessionfs grep --all 'sk-'

# A match is whole however long it is, and cannot drive a terminal.
stored_log odd plain turns=1 | sed "s/question 1/$(printf 'q%05000d' 0)\\\\u001b[2J/" >"$folder/session.v4.jsonl"
sessionfs grep -o 'q0+.*' >out
has '^q0{5000}\\u\{1b\}\[2J$' out
