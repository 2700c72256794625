# needs: strace harness jq
# time limit: 600
add_log chat; add_log chat format=0; add_log other; add_log bystander format=0
mkdir roots; tree >original
elsewhere=$(mktemp -d -p /dev/shm); trap 'rm -rf $elsewhere' EXIT

# kill_at_each_rename COMMAND…: keeps each distinct root that a kill leaves, and ends with the command run whole.
kill_at_each_rename() {
    local n copy state=$XDG_STATE_HOME/sessionfs
    rm -rf first-root first-state; mkdir -p "$state"; cp -a "$ROOT" first-root; cp -a "$state" first-state; tree >before
    for ((n = 1; ; n++)); do
        rm -rf "$ROOT" "$state"; cp -a first-root "$ROOT"; cp -a first-state "$state"
        if strace -o /dev/null -e trace=rename -e inject=rename:signal=KILL:when=$n "$@" >/dev/null; then break; fi
        copy=roots/$(tree | sed -E '/\.tmp$/d; s/-[0-9a-f]{16}//' | sha256sum | cut -c 1-8)
        [ -d "$copy" ] || cp -a "$ROOT" "$copy"
        sessionfs history >/dev/null; tree >>"recovered-$n"
        is "$(find "$ROOT" -name '*sessionfs-*')$(find "$state" -path '*/pending/*')" ""
    done 2>log || { cat log; false; }
    tree >after; test $n -gt 2
    for recovered in recovered-*; do cmp -s "$recovered" before || cmp "$recovered" after; rm "$recovered"; done
}
kill_at_each_rename sessionfs move chat /usr
kill_at_each_rename sessionfs undo
# The recovery from a kill moves sessions too.
source "$PARTS/kill.sh"
killed_at 3 sessionfs move chat other /usr
kill_at_each_rename sessionfs history
# Between filesystems, a copy lies in the root for a while.
export XDG_STATE_HOME=$elsewhere
kill_at_each_rename sessionfs quarantine "$ROOT/--tmp--/chat"
kill_at_each_rename sessionfs undo
tree | cmp - original

for release in 0.2.1rc2 0.1.2rc1; do
    harness oracle --harness $release roots/* >verdicts || is $? 1
    is "$(jq -r '.list_error // empty' verdicts)" ""
    is "$(jq -s 'map(select(.id == "bystander" and .listed)) | length' verdicts)" "$(find roots -mindepth 1 -maxdepth 1 | wc -l)"
done
