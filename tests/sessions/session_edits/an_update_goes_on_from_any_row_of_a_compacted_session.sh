# needs: harness jq zstd
# time limit: 300
source "$PARTS/machines.sh"
two_machines_with_a_compaction

# Machine a has a copy that was made just before the compaction, or in the middle of it.
for lines in $((start - 1)) $((start + 1)); do
    for edit in '' 'hide 1' 'drop 1'; do
        rm -rf a/state; { head -n 1 rows | zstd -q && sed -n "2,${lines}p" rows | zstd -q; } >"$stored"
        [ -z "$edit" ] || on a sessionfs "${edit% *}" "$stored" "${edit#* }" >out
        update a b; is "$(ids a)" compacted
        [ -n "$edit" ] || cmp rows <(zstd -dc "$stored")
        is "$(prompts a compacted | sed 's/.* //')" "$(prompts b compacted | sed 's/.* //')"
        stay_still
    done
done
harness oracle --resume --strict a/home/sessions >verdicts
