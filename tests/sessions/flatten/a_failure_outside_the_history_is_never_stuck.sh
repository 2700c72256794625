# needs: jq
source "$PARTS/helpers.sh"
add_log chat plain
# Half a surrogate pair would explain a refusal, and these errors have the words of one.
sed -i 's/question 2/question \\ud83c/' $STORED; cp $STORED answered
while read -r code status cause; do
    cp answered $STORED
    for _ in 1 2 3; do fail_turn $code $status 'bad request: too large'; done
    is "$(verdict)" 'sound last-turn lone-surrogate'
    exits 0 sessionfs check; has "$cause.*the history is not at fault" out; lacks 'sessionfs (hide|flatten|trim)' out
done <<'END'
AUTH 401 API key
QUOTA 402 no balance
RATE_LIMIT 429 rate of requests
TRANSPORT null network
SERVER 503 server
END
