# needs: harness jq
# time limit: 300
source "$PARTS/folder.sh"
add_recording
sessionfs checkout work chat
file=$(file_of chat)
jq . $file >text; mv text $file
pieces() { jq -j '.. | .texts? // empty | .[]' $file; }
# The longest reply arrived in many pieces, so no piece has all of its start.
jq -rs '[.[] | select(.type == "assistant/message").data.message.content[] | select(.type == "text").text]
    | max_by(length)[:30] | split("\n")[0]' $file >list
is "$(pieces | grep -cFf list)" 1
exits 0 sessionfs redact --from list
pieces >joined; has REDACTED joined; exits 1 grep -Ff list joined $file
