# needs: jq zstd
source "$PARTS/logs.sh"
add_log chat format=3; says chat 'answer 1' 'goodbye in a log that the harness does not read'
titled chat 'Quince harvest'; says chat 'answer 2' $'She said "goodbye",\n\e[2Jand goodbye again.'
titled old Medlars format=0; says old 'question 3' "$(seq -s ' ' 300) Goodbye 世界 $(seq -s ' ' 300)"
snapshot grep 0 sessionfs grep -i goodbye
snapshot grep_json 0 sessionfs grep --json -F 'said "goodbye"' quince
is "$(sessionfs grep -il goodbye)" "$STORED"$'\n'"$(echo $ROOT/*/old/*.zstd)"
is "$(sessionfs grep --json '^question \d$' | wc -l)" 5
exits 1 sessionfs grep -F 'question .'
exits 1 sessionfs grep 'surfaceOp|Medlars'
exits 0 sessionfs grep --all Medlars
exits 2 sessionfs grep '('; has 'add -F' err
mkdir none; exits 2 sessionfs grep goodbye none $ROOT; has goodbye out; has 'holds no log' err

# More hits than are held in memory.
add_log many turns=2000
sessionfs grep --json question many >out; is "$(jq .turn out)" "$(seq 2000)"
