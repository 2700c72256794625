# needs: jq python3 zstd
source "$PARTS/tangled.sh"
add_tangled 0
use chat
# The summary's span ends in the second prompt, which becomes the row that the oldest releases wrote for it.
zstd -dc "$STORED" | jq -c 'if .data.id == "prompt-2" then .type = "steering/message" | .data = {turn: 2, message: .data} else . end' >text
{ head -n 1 text | zstd -q && tail -n +2 text | zstd -q; } >"$STORED"
touch -d 2020-01-01 "$STORED"
exits 0 sessionfs check --harness 0.1.2rc1 chat
exits 0 sessionfs trim chat
exits 0 sessionfs check --harness 0.1.2rc1 chat
is "$(rows compaction/summary '.data.shadowedTokenCount < 15000')" true
