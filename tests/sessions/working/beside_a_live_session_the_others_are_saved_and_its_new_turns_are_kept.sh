# needs: harness jq
# time limit: 300
source "$PARTS/folder.sh"
add_log chat
HOME=$REAL_HOME XDG_CACHE_HOME=$HARNESS_CACHE $REPOSITORY/scripts/harness/record \
    --hold --interval 0.1 --rate 0 --cwd $PWD/project $ROOT >turns &
writer=$!
wait_for_turns() { until [ "$(wc -l <turns)" -ge $1 ]; do kill -0 $writer; sleep 0.1; done; }
touch turns; wait_for_turns 2
sessionfs checkout work
sed -i 's/This is turn 1\./It is turn one./; s/question 1/riddle 1/' work/sessions/*/*/*.jsonl
wait_for_turns $(($(wc -l <turns) + 2))
exits 1 sessionfs save work; has '^1 file saved, 1 left' out; has '/held/.*: busy: ' err
kill $writer; wait $writer

eventually sessionfs save work
is_in_step held chat
harness oracle --resume --strict --sent $ROOT >verdicts
jq -c 'select(.id == "held").sent' verdicts >sent
has 'It is turn one' sent; lacks 'This is turn 1\.' sent; has "This is turn $(wc -l <turns)\." sent
