# needs: jq
source "$PARTS/../../next_turn/parts/helpers.sh"
source "$PARTS/../../session_edits/parts/export.sh"
add_log chat plain; with_attachments "$STORED"
# DSH says this of the network too.
fail_turn TRANSPORT 'DeepSeek Messages transport failed'
old=$(tree)

mkdir -p copy/.dsh; cp -r "$ROOT" copy/.dsh
exits 0 sessionfs repair copy/.dsh; is "$(tree copy/.dsh/sessions)" "$old"
# Copied into the home that is in use, it is stuck, but the turn did not fail here.
exits 1 sessionfs repair; has 'still stuck' out; is "$(tree)" "$old"

mkdir -p "$DSH_HOME/attachments/v1"
exits 0 sessionfs repair; has 'made up a note to replace the image' out
