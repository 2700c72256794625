# needs: harness jq zstd
# time limit: 300
source "$PARTS/machines.sh"
two_machines_with_a_compaction
before_the_compaction() {
    rm -rf a/state a/home/sessions/*/session-*
    { head -n 1 rows | zstd -q && sed -n "2,$((start - 1))p" rows | zstd -q; } >"$stored"
}
takes_the_last_turn() {
    is "$(prompts a "$1" | sed 's/.* //')" "$(prompts b compacted | sed 's/.* //')"
    exits 0 on a sessionfs check
    harness oracle --resume --strict a/home/sessions >verdicts
}

# Transcripts have taken the place of all that the other machine then summarises.
before_the_compaction; on a sessionfs flatten "$stored" >out
update a b; is "$(ids a)" compacted; takes_the_last_turn compacted

# A twin lacks the turns that were dropped here.
before_the_compaction; go_on a compacted apple
on a sessionfs drop "$stored" "1-$(($(prompts a compacted | wc -w) - 1))" >out
update a b; takes_the_last_turn "$(twin a)"

# A summary stays if some of its messages do, and may then hold the words of the others.
before_the_compaction; on a sessionfs hide "$stored" 1 >out
update a b; has 'summary .* may hold words that were edited, hidden or dropped here' said; takes_the_last_turn compacted

# So it may in a twin, whose first rows do not yet hide the turn.
before_the_compaction; on a sessionfs hide "$stored" 1 >out; go_on a compacted apple
update a b; has 'summary .* may hold words' said; takes_the_last_turn "$(twin a)"
