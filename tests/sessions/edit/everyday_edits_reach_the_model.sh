# needs: fuse jq harness
# time limit: 900
source "$PARTS/recorded.sh"
note='{"type":"user/message","data":{"content":"Use metric units."}}'

for release in $(installed 0.1.2rc1 0.1.5rc1 0.2.1rc2); do
    record $release; sessionfs mount --repair $MNT
    reply=$(jq -r 'select(.type == "assistant/message").data.message.content[] | select(.type == "text").text' original | grep -oE '^[A-Za-z]+ [a-z]+ [a-z]+' | sed -n 1p)
    sed -i 's/Now change it/Now alter it/' $LOG
    sed -i "s/$reply/Quinces are ripe/" $LOG
    sed -i 's/absent\.txt/missing.txt/' $LOG
    sed -i 's/Updated todo list/Noted the list/' $LOG
    sed -i -E '/^\{"type":"(request\/header|model\/selection)"/s/"model":"deepseek-v4-flash"/"model":"deepseek-flash"/' $MNT/sessions/*/*/session*.jsonl
    sed -i "/^{\"type\":\"turn\/end\".*\"turn\":1,/a $note" $LOG
    sed -i '/^{"type":"tool\/call".*"callId":"call_000[23]"/d' $LOG
    jq 'del(select(.type == "assistant/message" and .data.turn == 2 and .data.step == 3).data.message.content[0])' $LOG >new; cp new $LOG
    is "$(cat $MNT/errors)" ''; sessionfs unmount $MNT; is_sound

    for reader in $(printf '%s\n' $release 0.2.1rc2 | uniq); do
        harness oracle --harness $reader --resume --strict --sent $ROOT | jq -c .sent >sent
        for words in 'Now alter it' 'Quinces are ripe' 'file_path[\\": ]*missing.txt' 'Noted the list' 'Use metric units.*Now alter it' call_0004; do
            has "$words" sent
        done
        lacks "Now change it|absent.txt|Updated todo list|call_000[23]" sent
    done
    # Only `dsh web` takes the model from the log.
    echo '{"op":"webTurn","id":"tools","content":[{"type":"text","text":"Go on"}]}' | harness home --web "$DSH_HOME" >answer
    has completed answer; use tools
    is "$(text | jq -r 'select(.type == "assistant/message").data.message.source.model' | tail -n 1)" deepseek-flash
    rm -rf "$DSH_HOME/storages"
done
