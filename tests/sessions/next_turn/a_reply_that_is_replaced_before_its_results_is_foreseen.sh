# needs: harness jq
# time limit: 120
source "$PARTS/../../flatten/parts/helpers.sh"
add_log chat plain

# A plugin replaces a reply while its tool runs, and DSH is then killed.
call='{"type":"tool-call","id":"cut","name":"bash","arguments":"{}"}'
model='{"kind":"model","provider":"deepseek-official","model":"deepseek-v4-flash"}'
append turn/start '{"turn":4}'; append step/start '{"turn":4,"step":1}'
append user/message '{"id":"ask","role":"user","content":[{"type":"text","text":"list"}],"source":{"kind":"user"}}' ',"surfaceOp":"append"'
append assistant/message '{"turn":4,"step":1,"stream":[],"message":{"id":"reply","role":"assistant","content":['"$call"'],"source":'"$model"'}}' ',"surfaceOp":"append"'
reply=$(tail -n 1 $STORED | jq .seq)
append tool/call '{"turn":4,"step":1,"callId":"cut","name":"bash","arguments":"{}"}'
is "$(verdict)" sound
append user/message '{"id":"fold","role":"user","content":[{"type":"text","text":"Folded."}],"source":{"kind":"acme"}}' \
    ",\"sourceEventSeqs\":[$reply],\"surfaceOp\":{\"op\":\"replace\",\"startSeq\":$reply,\"endSeq\":$reply}"
fails harness oracle --resume --strict $ROOT; has 'no matching call' out
is "$(verdict)" 'stuck unpaired-call'

sessionfs repair >out; is "$(verdict)" sound
harness oracle --resume --strict $ROOT >verdicts
