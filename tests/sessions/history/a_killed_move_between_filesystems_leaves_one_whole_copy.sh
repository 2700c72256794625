# needs: strace
# time limit: 300
add_log chat
add_log chat format=0 turns=1
elsewhere=$(mktemp -d -p /dev/shm); trap 'rm -rf $elsewhere' EXIT
export XDG_STATE_HOME=$elsewhere; tree >original
for what in $STORED $(dirname $STORED); do
    for call in rename fsync; do
        for ((n = 1; ; n++)); do
            sessionfs quarantine $what >/dev/null
            if strace -o /dev/null -e trace=$call -e inject=$call:signal=KILL:when=$n sessionfs undo >/dev/null; then break; fi
            sessionfs undo >/dev/null 2>err || has 'nothing to undo' err
            tree | cmp - original; is "$(find $ROOT -name '.*')$(find $elsewhere -name '*.zstd' -type f)" ""
        done 2>log || { cat log; false; }
        test $n -gt 2
    done
done
