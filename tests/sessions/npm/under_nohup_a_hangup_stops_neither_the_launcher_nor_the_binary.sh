# needs: node
source "$PARTS/launcher.sh"
add_log chat
# With job control the job has its own process group, which gets the hangup as it would from a shell.
set -m
nohup "${SLOW_EDIT[@]}" >output 2>&1 &
eventually test -s binary
kill -HUP -- -$!
touch go; ends_with 0
sessionfs cat chat >text; has 'reply 1' text
