# needs: jq
source "$PARTS/helpers.sh"
for format in 0 3 4; do
    rm -rf $ROOT $STATE; add_log chat format=$format turns=5; touch -d '1 hour ago' $STORED
    sessionfs edit chat -- sed "/\"user\/message\"/s/question 4/question 4 $(head -c 3000 /dev/zero | tr '\0' x) sk-0123456789abcdef/"
    sessionfs hide chat 1
    sessionfs cat chat >before
    exits 0 sessionfs flatten chat 3-; has 'flattened turns 3-5; the next request has about [0-9]+ tokens' out
    sessionfs cat chat >after; cmp -n "$(wc -c <before)" before after
    marks() { sessionfs show --turns --json chat | jq -r 'if .flattened then "flat" elif .hidden then "hidden" else "-" end' | xargs; }
    is "$(marks)" 'hidden - flat flat flat'
    sessionfs flatten chat; is "$(marks)" 'hidden flat flat flat flat'
    exits 0 sessionfs flatten chat; has 'nothing to flatten' out
    context chat; is "$(grep -Eo '(question|answer) [0-9]' sent | xargs)" 'question 2 answer 2 question 3 answer 3 question 4 answer 4 question 5 answer 5'
    is "$(sessionfs grep 'answer 3' chat | wc -l)" 1

    context "$(sessionfs fork chat 2,4)"; is "$(grep -Eo 'answer [0-9]' sent | xargs)" 'answer 2 answer 4'; has 'the user said' sent
    sessionfs hide chat 3; context chat; is "$(grep -Eo 'answer [0-9]' sent | xargs)" 'answer 2 answer 4 answer 5'
    exits 0 sessionfs drop chat 2,5; lacks summary err
    sessionfs cat chat >text; lacks '(question|answer) [25]' text; is "$(marks)" 'hidden hidden flat'
    sessionfs trim chat --over 500; context chat; has 'sessionfs trimmed' sent; has '^..sessionfs: the assistant said..$' sent
    echo sk-0123456789abcdef | sessionfs redact --from -; sessionfs cat chat >text; lacks sk-0123 text
    exits 0 sessionfs check
done
