# needs: jq
source "$PARTS/helpers.sh"
add_log chat plain turns=6; cp $STORED answered
# twice CODE MESSAGE [STATUS]: for providers other than DeepSeek, DSH logs no status, and guesses the code.
twice() { cp answered $STORED; for _ in 1 2; do fail_turn $1 "${3:-null}" "$2"; done; }

twice INVALID_REQUEST '413 status code (no body)'; [[ $(advice) = 'hide --fit '* ]]
twice CONTEXT_WINDOW_EXCEEDED 'the request exceeds the available context size' 500; [[ $(advice) = 'hide --fit '* ]]
twice PI_AI_ERROR 'Provider finish_reason: content_filter'; is "$(advice)" 'hide 6-8'
while read -r code message; do
    twice $code "$message"; is "$(verdict) $(advice)" 'stuck refused flatten 6-8'
done <<'END'
PI_AI_ERROR 422 status code (no body)
AUTH 400 messages.403.content.0: unexpected block
PI_AI_ERROR 404 Item with id 'rs_1' not found
INVALID_REQUEST 400 [{'msg': 'Field required', 'input': {'content': 'Where is my API key?'}}]
INVALID_REQUEST 400 The input image is too large
END

# None of these is a reason to take anything from the model.
while IFS='|' read -r code message cause; do
    twice $code "$message"; is "$(verdict)" 'sound last-turn'
    exits 0 sessionfs check; has "$cause" out
done <<'END'
INVALID_REQUEST|400 {\"message\":\"max_tokens: 9 > 8, the maximum number of output tokens\"}|did not accept a setting
INVALID_REQUEST|400 gemma does not support tools|did not accept a setting
PI_AI_ERROR|402 This request requires more credits, or fewer max_tokens|no balance
ACCOUNT_SIGN_IN_REQUIRED|Sign in to DeepSeek|sign in again
LLM_STREAM_IDLE_TIMEOUT|idle|network failed
UNKNOWN|working-directory: directory does not exist: /srv/rate-limiter|nothing that the log now holds
END
