add_log chat
add_log chat format=0 turns=1
add_log other turns=0
elsewhere=$(mktemp -d -p /dev/shm); trap 'rm -rf $elsewhere' EXIT
for state in $STATE $elsewhere; do
    tree >before; times=$(stat -c '%a %y' $STORED)
    sessionfs --state-dir $state quarantine $STORED $ROOT/--tmp--/other
    is "$(cd $ROOT; find . -type f)" ./--tmp--/chat/session.jsonl.zstd
    grep -qx $STORED $state/quarantine/*/ORIGIN.txt
    sessionfs --state-dir $state undo
    tree | cmp - before; is "$(stat -c '%a %y' $STORED)" "$times"
    is "$(ls $state/quarantine)" ""
done
exits 2 sessionfs quarantine $ROOT; exits 2 sessionfs quarantine $HOME
exec 9>$(dirname $STORED)/session.lock; flock 9
exits 1 sessionfs quarantine $STORED; has busy err
exits 1 sessionfs quarantine $(dirname $STORED); has busy err
