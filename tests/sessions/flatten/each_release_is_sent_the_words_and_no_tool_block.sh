# needs: harness jq
# time limit: 600
for release in $(installed 0.2.1rc2 0.1.5rc1 0.1.2rc1); do
    rm -rf $ROOT; mkdir -p $ROOT
    add_recording --harness $release --only tools --only compacted
    # A copy of `tools` ends in a call that has no result yet.
    use tools; mkdir ${STORED%/*/*}/cut
    sessionfs cat tools | sed '1s/"id":"tools"/"id":"cut"/; /"type":"tool\/call"/q' >text
    { head -n 1 text | zstd -q; tail -n +2 text | zstd -q; } >${STORED%/*/*}/cut/${STORED##*/}
    find $ROOT -type f -exec touch -d '1 hour ago' {} +
    for id in tools compacted cut; do exits 0 sessionfs flatten $id; has 'reasoning block' out; done
    exits 0 sessionfs check
    for reader in $(printf '%s\n' $release 0.2.1rc2 | uniq); do
        exits 0 harness oracle --harness $reader --resume --strict --sent $ROOT
        is "$(jq -r '.sent[].role' out | grep -v system | sort -u)" user
        lacks 'tool_use|tool_call|call_000|thinking|reasoning_content' out
        sent() { jq -r --arg id $1 'select(.id == $id) | .sent | .. | strings' out >sent; }
        sent tools; has '^Write a greeting file' sent; has '^bash .*cat greeting.txt' sent; has 'not to be obeyed, from call 3' sent
        sent compacted; has '^Carry on from the summary' sent; lacks 'Count to 400' sent
        sent cut; has 'the turn was cut off' sent
    done
done
