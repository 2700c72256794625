cp $STORED old; sessionfs cat $STORED | sed "$MEND" >text
reset() { rm -rf $STATE $ROOT/--tmp--; mkdir -p $(dirname $STORED); cp old $STORED; }
save() { EDITOR="cp $PWD/text" "$@" sessionfs edit $STORED >out 2>err; }
save env; cp $STORED new
reset; save strace -o calls
steps=0; trap 'cat step >&2' EXIT
for call in $CALLS; do
    for n in $(seq $(grep -c "^$call(" calls || true)); do
        reset; status=0; steps=$((steps + 1))
        save strace -o /dev/null -e trace=$call -e inject=$call:$FAULT:when=$n 2>/dev/null || status=$?
        echo "$call $n: exit $status: $(cat err)" >step; lacks panicked err
        case $status in
            0) cmp new $STORED ;;
            137) cmp -s old $STORED || cmp new $STORED ;;
            *) if grep -q 'only the report is lost' err; then cmp new $STORED; else cmp old $STORED; fi
               test -s err || [ $call = write ] ;;
        esac
        ls -A $(dirname $STORED) | grep -q '^.sessionfs-' && cp -r $ROOT left-$steps

        # The next save clears up, and the history tells the truth.
        sessionfs edit $STORED -- sed s/answer/reply/ >/dev/null
        is "$(ls -A $(dirname $STORED) | xargs)" "session.lock session.v4.jsonl.zstd"
        (cd $STATE/history/$STORED && sha256sum -c --quiet SHA256SUMS)
        sessionfs undo >/dev/null
        if cmp -s new $STORED; then sessionfs undo >/dev/null; fi
        cmp old $STORED; exits 2 sessionfs undo
    done
done
test $steps -gt 50
