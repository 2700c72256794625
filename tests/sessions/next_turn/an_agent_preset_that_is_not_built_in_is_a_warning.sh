# needs: jq
source "$PARTS/helpers.sh"
add_log chat plain; sed -i '1s/}$/,"agentPreset":"my-own"}/' $STORED
is "$(verdict $STORED)" 'sound preset'
cp $STORED unchanged
append agent-preset/selected '{"agentPreset":"minimal"}'
is "$(verdict $STORED)" sound
cp unchanged $STORED; choose 'sessionfs edit'
is "$(verdict $STORED)" sound; has '"agentPreset":"standard"' $STORED
