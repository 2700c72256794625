# needs: jq
source "$PARTS/helpers.sh"
add_log chat plain turns=4
overflow() { fail_turn CONTEXT_WINDOW_EXCEEDED 400 "This model's maximum context length is 50000 tokens." "$@"; }
# `hide --fit` cannot get past the paste while that is in the last turn, and afterwards would hide every turn.
overflow "$(head -c 300000 /dev/zero | tr '\0' x)"; is "$(verdict) $(advice)" 'stuck context-window trim'
overflow; is "$(advice)" trim
follow_advice; is "$(verdict)" 'sound last-turn'
context chat; has 'question 1' sent; has 'answer 4' sent
