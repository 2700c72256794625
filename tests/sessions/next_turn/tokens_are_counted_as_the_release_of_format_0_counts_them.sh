# needs: harness-0.1.2rc1 jq
source "$PARTS/conversation.sh"
format=0

# log NAME COUNT: three turns, of which a summary replaces the first two and says that they have COUNT tokens.
log() {
    begin_log "logs/$1"
    begin_turn
    user '[{"type":"text","text":"é🍐🍐\n\"\u00e9\ud83c\udf50 pears"}, {"type": "image", "attachment": {"attachmentId": "a", "mediaType": "image/png", "bytes": 1.0, "width": 1, "height": 1, "name": "\u00e9\t\u0001\/🍐"}}]'
    end_turn
    whole_turn
    local span='"shadowedRange":{"start":2,"end":9},"shadowedSeqs":[2,3,8,9]'
    row compaction/start '{"compactionId":"c","turn":null}'
    row compaction/summary "{\"compactionId\":\"c\",\"summary\":$(text So),$span,\"shadowedTokenCount\":$2,\"provider\":\"p\",\"model\":\"m\"}"
    user "$(text So)" '{"kind":"plugin","plugin":"compact","compactionId":"c"}' "$(replacing 2 3 8 9)"
    row compaction/end '{"compactionId":"c","turn":null}'
    whole_turn
}
stated() { sessionfs cat logs/$1/*/chat | jq '.data.shadowedTokenCount // empty'; }

# The summary and the last turn have 30 tokens, so the total falls below zero somewhere in this range.
for count in $(seq 105 120); do log $count $count; done
cp -R logs/120 logs/mended
exits 0 sessionfs repair --harness 0.1.2rc1 logs/mended
cp -R logs/mended logs/dropped
exits 0 sessionfs drop logs/dropped/*/chat 2

exits 1 harness oracle --harness 0.1.2rc1 logs/*
has messageTokens out
refused=$(jq -r 'select(.ok | not) | .root[5:]' out | sort)
is "$(states --harness 0.1.2rc1 logs/* | sed -n 's/ broken projection$//p')" "$refused"
is "$(stated mended)" $(($(head -n 1 <<<"$refused") - 1 - 30))
# The second turn has 21 tokens.
is "$(stated dropped)" $(($(stated mended) - 21))

# The newest release opens the log, so for that one the count is only a warning.
is "$(states logs/120)" '120 sound projection'
