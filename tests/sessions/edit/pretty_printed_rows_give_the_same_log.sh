# needs: fuse jq
for format in 0 4; do
    rm -rf "${ROOT:?}"/*; add_log chat format=$format
    # jq would respell this row.
    sessionfs edit $STORED -- sed '/question 1/s/question 1/caf\\u00e9 \\\/ {[/; 2s/"turn":1/"turn":1.0/'
    sessionfs cat $STORED >original; tree >before
    sessionfs edit $STORED -- sed 's/answer 2/a  "b/; s/"b/\\"b/'; tree >compact; sessionfs undo
    edit='(.. | strings) |= sub("answer 2"; "a  \"b")'
    same() { "$@"; tree | cmp - compact; sessionfs undo; }
    sessionfs mount $MNT; turn=$MNT/turns/$P/0002.jsonl

    for flags in -M -S --tab -a; do sessionfs edit $STORED -- jq $flags . >out; has unchanged out; done
    tree | cmp - before
    same sessionfs edit $STORED -- jq "$edit"
    jq "$edit" $turn >text; same cp text $turn
    { printf '\xef\xbb\xbf'; jq "$edit" original | sed 's/$/\r/' | head -c -2; } >text; same cp text $LOG
    jq "$edit" original | sed 's/^ *//' >text; same cp text $LOG
    # Only one row is spread.
    jq -Rr "if test(\"answer 2\") then fromjson | $edit else . end" $turn >text; same cp text $turn
    cat $MNT/turns/$P/* | cmp - $LOG

    # refused RULE PATTERN SCRIPT: the error is on the line that matches the pattern before the script is run.
    refused() {
        for file in $LOG $turn; do
            jq . $file >pretty; sed "$3" pretty >text; fails cp text $file
            has "^$file:$(grep -n "$2" pretty | sed -n '1s/:.*//p'):[0-9]+: $1: " <(tail -n 1 $MNT/errors)
        done
        tree | cmp - before
    }
    refused json '"answer 2"' 's/"answer 2"/"answer 2/'
    refused json '"answer 2"' 's/"answer 2"/"answer" "2"/'
    refused json '"seq": 9,' 's/"seq": 9,/"seq": 0 9,/'
    refused seq '"seq": 9,' 's/"seq": 9,/"seq": 90,/'

    jq -n --argjson seq "$(($(wc -l <original) - 1))" '{type: "session/title", seq: $seq, time: 1, data: {title: "Pears", messageSeqs: [], source: {kind: "user"}}}' >>$LOG
    has '^\{"type":"session/title".*Pears' $LOG
    sessionfs unmount $MNT
done
