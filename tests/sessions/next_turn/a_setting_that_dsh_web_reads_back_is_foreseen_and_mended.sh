# needs: harness jq zstd
source "$PARTS/helpers.sh"
mkdir work
turn() { echo '{"op":"webTurn","id":"'$1'","content":[{"type":"text","text":"Hello"}]}'; }
create='{"op":"webCreate","cwd":"'$PWD'/work"}'
mapfile -t ids < <(printf '%s\n' "$create" "$create" "$create" | harness home --web $DSH_HOME | jq -r .value)
turns() { for id in "${ids[@]}"; do turn $id; done | harness home --web $DSH_HOME >out || true; }
turns; is "$(grep -c completed out)" 3

# add ID TYPE DATA: appends a row to that session.
add() {
    use $1; sessionfs cat $1 >text
    tail -n 1 text | jq -c '{type: "'$2'", seq: (.seq + 1), time, data: '"$3}" | zstd -q >>$STORED
}
add ${ids[0]} model/selection '{model: "deepseek-flash"}'
add ${ids[1]} model/selection '{provider: "deepseek-official", model: "deepseek-flash", reasoningEffort: null}'
add ${ids[2]} agent-preset/selected '{agentPreset: 1}'
is "$(verdict $ROOT | uniq)" 'sound read-back'
turns; lacks completed out

exits 0 sessionfs repair --warnings
sessionfs cat ${ids[1]} >text; has '^\{"type":"model/selection".*"model":"deepseek-flash"\}' text
turns; is "$(grep -c completed out)" 3
