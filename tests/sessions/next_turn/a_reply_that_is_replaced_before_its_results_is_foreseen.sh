# needs: harness jq
# time limit: 120
source "$PARTS/../../flatten/parts/helpers.sh"
add_log chat plain

# A plugin replaces a reply while its tool runs, and DSH is then killed.
start_call '{}'
reply=$(jq 'select(.data.message.id == "reply") | .seq' $STORED)
is "$(verdict)" sound
append user/message '{"id":"fold","role":"user","content":[{"type":"text","text":"Folded."}],"source":{"kind":"acme"}}' \
    ",\"sourceEventSeqs\":[$reply],\"surfaceOp\":{\"op\":\"replace\",\"startSeq\":$reply,\"endSeq\":$reply}"
fails harness oracle --resume --strict $ROOT; has 'no matching call' out
is "$(verdict)" 'stuck unpaired-call'

sessionfs repair >out; is "$(verdict)" sound
harness oracle --resume --strict $ROOT >verdicts
