# needs: jq
prompt() { echo "{\"id\":\"$1\",\"role\":\"user\",\"content\":[{\"type\":\"text\",\"text\":\"$1\"}],\"source\":{\"kind\":\"user\"}}"; }
splice() { echo "{\"type\":\"agent/inbox/spliced\",\"seq\":$(($(tail -n 1 "$STORED" | jq .seq) + 1)),\"time\":1,\"data\":{\"target\":\"next-turn\",$1}}"; }
for format in 0 3 4; do
    rm -rf "${ROOT:?}"/*
    add_log chat format=$format turns=1 plain
    row=$(splice "\"start\":0,\"inserted\":[$(prompt cancelled),$(prompt wanted)]"); echo "$row" >>"$STORED"
    row=$(splice '"start":0,"removedCount":1,"inserted":[],"outcome":"canceled"'); echo "$row" >>"$STORED"
    is "$(sessionfs show --context --json chat | jq -r 'select(.label == "QUEUED").text')" wanted
    exits 0 sessionfs show --context --markdown chat
    has wanted out; lacks '> cancelled' out
done
