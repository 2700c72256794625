# needs: harness jq zstd
source "$PARTS/harness.sh"
begin --harness 0.2.1rc2
# An edit by hand, which the cache outlives.
zstd -dc "$STORED" | sed '/"session\/title"/s/"title":"[^"]*"/"title":"Pears"/' >text
{ head -n 1 text | zstd -c && tail -n +2 text | zstd -c; } >"$STORED"
test "$(shown .title)" != Pears

exits 0 sessionfs check --json
is "$(jq -r '.state + " " + .problems[].rule' out)" 'sound stale-cache'
old=$(tree)
exits 0 sessionfs repair
is "$(tree)" "$old"
is "$(shown .title)" Pears
