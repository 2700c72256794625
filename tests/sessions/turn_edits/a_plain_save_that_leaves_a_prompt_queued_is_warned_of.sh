# needs: jq python3 zstd
source "$PARTS/tangled.sh"
add_tangled 4
exits 0 sessionfs edit --allow-drop chat -- sed '/"turn\/start".*"turn":4/,$d'
has 'number 4.*still queued' err

# The prompt is a turn that has not started.
for command in hide drop; do
    sessionfs $command chat last >out
    sessionfs show --context chat >sent
    lacks 'number 4' sent
    has 'number 3' sent
    sessionfs check chat >report
    lacks queued report
    sessionfs undo >out
done
