# needs: jq
source "$PARTS/helpers.sh"
add_log chat plain

# An older release sends these arguments as they are. The newest would send `{}`, so they are only a warning.
start_call '{"command":"ls'
append tool/result '{"turn":4,"step":1,"message":{"id":"result","role":"tool","toolCallId":"cut","content":[{"type":"text","text":"bad"}],"source":{"kind":"tool","callId":"cut"}}}' ',"surfaceOp":"append"'
append step/end '{"turn":4,"step":1}'; append turn/end '{"turn":4,"reason":{"kind":"completed"}}'
refuse 'Unterminated string'; refuse 'Unterminated string'
is "$(verdict)" 'stuck arguments refused'; is "$(advice)" 'repair --warnings'
follow_advice; is "$(verdict)" 'sound last-turn'

# A transport failure may have come from an image that has been taken out since.
fail_turn TRANSPORT null 'DeepSeek Messages transport failed'
exits 0 sessionfs check; has 'the network failed' out
sessionfs hide chat 1 >out
exits 0 sessionfs check; has 'the session was then changed' out; lacks 'the network failed' out
