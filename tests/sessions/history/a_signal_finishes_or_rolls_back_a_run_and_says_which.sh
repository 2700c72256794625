# needs: strace
# time limit: 300
add_log chat; add_log chat format=0; add_log other
stored_log one plain >one.jsonl; stored_log two plain >two.jsonl; mkdir work
folders() { (cd "$ROOT" && find . -mindepth 1 ! -name session.lock | sort); }

# at_each_rename SIGNAL COMMAND…: the command gets the signal at every fourth of its renames, and then runs whole.
at_each_rename() {
    local status n renames
    rm -rf first-root first-state; mkdir -p "$STATE"; cp -a "$ROOT" first-root; cp -a "$STATE" first-state
    { tree; folders; } >before
    strace -o calls -e trace=rename "${@:2}" >/dev/null 2>&1
    renames=$(grep -c ^rename calls); folders | wc -l >count; tree | wc -l >>count
    for n in $(seq 1 4 "$renames") "$renames"; do
        rm -rf "$ROOT" "$STATE"; cp -a first-root "$ROOT"; cp -a first-state "$STATE"; status=0
        env --default-signal strace -o calls -e trace=rename -e "inject=rename:signal=$1:when=$n" "${@:2}" >out 2>err || status=$?
        if [ $status = 0 ]; then
            # A run with a warm cache has fewer renames, so the signal may not come.
            ! grep -q "^--- SIG$1" calls || has "interrupted by SIG$1, but the command ran to its end" err
            { folders | wc -l; tree | wc -l; } | cmp - count
        elif [ "$3" = repair ] && grep -q 'it stopped after .* whole change' err; then
            # A repair is not all or none. On a busy machine its time to finish runs out between two logs.
            is $status $((128 + $(kill -l "$1"))); "${@:2}" >/dev/null
            { folders | wc -l; tree | wc -l; } | cmp - count; status=0
        else
            is $status $((128 + $(kill -l "$1"))); has "interrupted by SIG$1; .*no log has changed" err
            { tree; folders; } | cmp - before
        fi
        is "$(find "$STATE" -path '*/pending/*')" ""
    done
    [ $status = 0 ] || "${@:2}" >/dev/null
    exits 0 sessionfs check
}
at_each_rename INT sessionfs move chat other work
at_each_rename TERM sessionfs undo
at_each_rename TERM sessionfs import one.jsonl two.jsonl
at_each_rename INT sessionfs fork chat
at_each_rename HUP sessionfs quarantine one two
at_each_rename INT sessionfs undo
mv "$ROOT/--tmp--" "$ROOT/--lost--"
at_each_rename INT sessionfs repair --cwd work

# A hook that hangs does not keep the command alive, and a signal that nohup has switched off stays off.
tree >before
exits 143 sessionfs move one /usr --pre-save 'kill -TERM $PPID; sleep 100'; has 'no log has changed' err
tree | cmp - before
exits 0 nohup sessionfs move one two /usr --pre-save 'kill -HUP $PPID'; lacks interrupted err
