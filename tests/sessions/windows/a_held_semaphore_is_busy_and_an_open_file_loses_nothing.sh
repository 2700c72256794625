# needs: windows
# time limit: 300
source "$PARTS/wine.sh"
build_helper
add_log chat poisoned
folder=$WIN_ROOT\\--tmp--\\chat
tree >before

name=$(printf %s "${folder,,}\\session.lock" | sha256sum | cut -c 1-64)
hold semaphore "Local\\dsh-session-lock-$name"
exits 1 win repair; has ': busy: ' out
exits 1 win quarantine "${folder^^}"; has ': busy: ' err
tree | diff before -
let_go

# A program that keeps the log open, and writes to it later.
stored_log chat poisoned turns=4 from_frame=7 >appended
cat $STORED appended >grown
hold open "$folder\\session.v4.jsonl.zstd"
exits 1 win repair; has ': busy: .*another program has it open' out
tree | diff before -
exits 0 win history; is "$(cat out)" ""

# It writes and lets go while sessionfs waits for it.
{ win repair >report && echo 0 || echo $?; } >status &
repair=$!
eventually compgen -G "$WIN_STATE/history/C/users/*/.dsh/sessions/*/chat/*/*.json" >/dev/null
let_go
wait $repair
is "$(cat status)" 1
cmp grown $STORED

exits 0 win repair
exits 0 sessionfs check
exits 0 sessionfs cat $STORED; has 'answer 4' out
is "$(ls -A "${STORED%/*}")" session.v4.jsonl.zstd
