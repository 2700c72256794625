# needs: harness jq
# time limit: 300
source "$PARTS/sent.sh"
for release in $(installed 0.2.1rc2 0.1.2rc1); do
    rm -rf ${ROOT:?}/*; add_recording --harness $release --only tools --only compacted
    harness oracle --harness $release --resume --sent $ROOT >verdicts
    context_is_sent verdicts
    is "$(sessionfs show --turns --json compacted | jq -cs 'map(.hidden) | [first, last]')" '[true,false]'
done
