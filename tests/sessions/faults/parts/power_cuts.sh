# Cuts the power at each sync of a save, a move and an undo, and after each has ended.
source "$PARTS/disks.sh"

stored_log chat >log
reset() {
    rm -rf $DSH_HOME $XDG_STATE_HOME; mkdir -p $ROOT/--tmp--/{chat,other} $STATE/history/$ROOT
    cp log $ROOT/--tmp--/chat/session.v4.jsonl.zstd; use chat
}
logs() { tree | sed '/\/\.sessionfs-/d'; }
nothing() { :; }
misplace() { mv $ROOT/--tmp-- $ROOT/--elsewhere--; }
mend_two() { stored_log other poisoned >$ROOT/--tmp--/other/session.v4.jsonl.zstd; misplace; sessionfs repair >/dev/null; }

# at_each_sync SETUP ARGUMENT…
at_each_sync() {
    reset; $1; tree >old; sessionfs "${@:2}" >/dev/null; tree >new; fails cmp old new
    for call in fsync fdatasync; do
        for ((n = 1, status = 137; status == 137; n++)); do
            echo "$* at $call $n" >step
            reset; $1; sync -f "${DISKS[@]}"; status=0
            { strace -o /dev/null -e trace=$call -e inject=$call:signal=KILL:when=$n sessionfs "${@:2}" >/dev/null; } 2>/dev/null || status=$?
            cut_power
            # Before any recovery, each log is one of the two whole versions.
            logs | cut -c 1-64 >sums; is "$(grep -cvFf <(cut -c 1-64 old new) sums || true)" 0
            sessionfs history --json >receipts 2>/dev/null
            logs >now
            if [ $status != 137 ]; then is $status 0; cmp new now; fi
            if cmp -s old now; then
                if [ $2 = undo ]; then sessionfs undo >/dev/null; tree | cmp - new; else is "$(cat receipts)" ""; fi
            else
                cmp new now
                if [ $2 = undo ]; then exits 2 sessionfs undo; else sessionfs undo >/dev/null; tree | cmp - old; fi
            fi
        done
        test $n -gt 3
    done
}
reset
at_each_sync nothing edit $STORED -- sed s/answer/reply/
at_each_sync misplace repair
at_each_sync nothing quarantine $ROOT/--tmp--/chat
if [ -n "${WITH_UNDO:-}" ]; then at_each_sync mend_two undo; fi
