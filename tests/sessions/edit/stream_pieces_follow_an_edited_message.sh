# needs: fuse jq zstd harness
# time limit: 600
source "$PARTS/recorded.sh"
# follows NEW COMMAND…: the command puts NEW in a reply. Its pieces follow, and no seq moves.
follows() {
    "${@:2}" >out; streams_agree; grep -qF "$1" said
    cmp <(numbers original) <(text | numbers); restore
}
in_reply() { echo "/^{\"type\":\"assistant.message\"/$1"; }

for release in $(installed 0.1.2rc1 0.1.5rc1 0.2.1rc2); do
    record $release; sessionfs mount $MNT
    reply=$(jq -r '.data.message.content[]? | select(.type == "text").text' <(grep '^{"type":"assistant.message' original) | grep -oE '^[A-Za-z]+ [a-z]+ [a-z]+' | sed -n 1p)

    follows 'Quinces' sessionfs edit $STORED -- sed "s/$reply/Quinces/"; has 'second copy of . message' out
    has 'second copy' <(sessionfs history --json)
    follows 'Quinces' sed -i "s/$reply/Quinces/g" $LOG
    follows 'Quinces' sed -i "s/$reply/Quinces/" $MNT/turns/$P/0001.jsonl
    follows 'farewell.txt' sed -i 's/greeting\.txt/farewell.txt/' $LOG
    follows ' THE ' sed -i 's/ the / THE /g' $LOG
    follows '🍐é"' sed -i "$(in_reply 's/"text":"/&\\ud83c\\udf50é\\"\\\\\\n/')" $LOG
    follows 'x' sessionfs edit $STORED -- jq -cS 'if .type == "assistant/message" then .data.message.content[0].text = "x" else . end'

    # The pieces may be in other frames than their reply.
    frame=$(grep -l "^{\"type\":\"assistant.message.*$reply" $FRAMES/* | sed -n 1p)
    sed "$(in_reply "s/$reply/Quinces/")" $frame | head -c -1 >new; follows Quinces cp new $frame

    # An editor's buffer keeps the old pieces.
    sed "s/$reply/Quinces/" original | sed 's/$/\r/; G' >buffer; cp buffer $LOG; streams_agree; tree >first
    cp buffer $LOG; tree | cmp - first
    sed -i 's/Now change it/Now alter it/' buffer; cp buffer $LOG; streams_agree; has Quinces said; has 'Now alter it' $LOG
    sessionfs undo; restore

    # A reply that loses a block gives up its stream.
    jq -c 'del(select(.type == "assistant/message").data.message.content[0])' original >buffer
    cp buffer $LOG; is_sound; is "$(pieces)$(block_ends)" ''; cmp <(numbers original) <(text | numbers)
    tree >first; cp buffer $LOG; tree | cmp - first; restore
    sessionfs unmount $MNT
done

# Pieces that differed before are searched and left alone, until their message is edited.
sed "s/$reply/Quinces/g" original >older; { head -n 1 older | zstd; tail -n +2 older | zstd; } >$STORED
pieces >before
exits 1 sessionfs grep "$reply" tools; exits 0 sessionfs grep --all "$reply" tools
sessionfs edit $STORED -- sed "$(in_reply 's/"id":"\([0-9a-f]\{8\}-\)/"id":"x\1/')"; pieces | cmp - before
sessionfs edit $STORED -- sed s/Quinces/Pears/; streams_agree; exits 1 sessionfs grep --all "$reply" tools
