# needs: cc flock
source "$PARTS/kill.sh"
add_log chat; add_log chat format=0; add_log other; touch "$ROOT"/--tmp--/{chat,other}/session.lock; mkdir work
cc -shared -fPIC -o drive.so "$PARTS/windows_drive.c"; tree >original
on_drive() { LD_PRELOAD=$PWD/drive.so sessionfs "$@"; }
elsewhere=$(mktemp -d -p /dev/shm); trap 'rm -rf $elsewhere' EXIT

on_drive move chat other work; test ! -e "$ROOT/--tmp--"; on_drive undo; tree | cmp - original
for state in "$STATE" "$elsewhere"; do
    on_drive quarantine "$ROOT/--tmp--/chat" --state-dir "$state"; test ! -e "$ROOT/--tmp--/chat"
    on_drive undo --state-dir "$state"; tree | cmp - original
done
killed_at 3 on_drive move chat other work; on_drive history; tree | cmp - original
exits 1 flock "$ROOT/--tmp--/chat/session.lock" env LD_PRELOAD="$PWD/drive.so" sessionfs quarantine "$ROOT/--tmp--/chat"; has busy err

mv "$ROOT/--tmp--" "$ROOT/--lost--"
on_drive repair --cwd work; sessionfs check
