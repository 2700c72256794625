# needs: jq
source "$PARTS/helpers.sh"
add_log chat plain turns=6; cp $STORED answered

refuse 'Bad Request'; is "$(verdict)" 'sound refused'
refuse 'Bad Request'; is "$(verdict)" 'stuck refused'; is "$(advice)" 'flatten 6-8'
is "$(sessionfs ls --json | jq -r .state)" stuck
# `repair` does not guess.
before=$(tree); exits 1 sessionfs repair; has 'sessionfs flatten .* 6-8$' out; is "$(tree)" "$before"

follow_advice; is "$(verdict)" 'sound last-turn'
exits 0 sessionfs check; has 'not tried since the repair' out; lacks 'Bad Request' out
sessionfs undo; is "$(verdict)" 'stuck refused'
follow_advice; refuse 'Bad Request'; is "$(verdict) $(advice)" 'stuck refused flatten'
follow_advice; refuse 'Bad Request'; is "$(advice)" 'hide 6-10'
follow_advice; context chat; has 'answer 5' sent; lacks 'question 6|retry' sent
for _ in $(seq 8); do
    refuse 'Bad Request'
    [ -n "$(advice)" ] || break
    [[ $(advice) = 'hide --fit '* ]]; follow_advice
done
exits 1 sessionfs check; has 'probably not in the log.*new session' out

# The error's words choose the first step.
cp answered $STORED; rm -r $STATE
refuse 'Content Exists Risk'; refuse 'Content Exists Risk'; is "$(advice)" 'hide 6-8'
cp answered $STORED
refuse 'prompt is too long' "$(head -c 200000 /dev/zero | tr '\0' x)"; refuse 'prompt is too long'; is "$(advice)" trim
# `trim` adds no row, so only its receipt tells of it.
follow_advice; is "$(verdict)" 'sound last-turn'
refuse 'prompt is too long'; is "$(verdict) $(advice)" 'stuck refused trim --over 4K'
cp answered $STORED; rm -r $STATE
fail_turn HTTP_413 413 'no'; fail_turn HTTP_413 413 'no'; [[ $(advice) = 'hide --fit '* ]]
for _ in $(seq 8); do
    follow_advice; fail_turn HTTP_413 413 'no'
    [ -n "$(advice)" ] || break
done
exits 1 sessionfs check; has 'probably not in the log' out
# A large image counts towards the bytes of a request, and hardly towards its tokens.
image='{"type":"image","attachment":{"attachmentId":"sha256:'$(printf '%064d' 0)'","mediaType":"image/png","bytes":750000,"width":1,"height":1}}'
sed "/question 6/s|\[|[$image,|" answered >$STORED; rm -r $STATE
fail_turn HTTP_413 413 'no'; fail_turn HTTP_413 413 'no'; is "$(advice)" 'trim --images --over 1G'

# Another model may refuse any turn.
cp answered $STORED; refuse 'Bad Request'
sed -i '$d' $STORED
append request/header '{"reason":"change","header":{"config":{"provider":"gateway","model":"other"}}}'
append turn/end '{"turn":7,"reason":{"kind":"error","error":{"code":"INVALID_REQUEST","status":400,"message":"no"}}}'
is "$(advice)" flatten
