add_log chat; add_log ill poisoned
mkdir other; cp -a "$ROOT" other/sessions
sessionfs drop chat 3 >out; has '^`sessionfs undo` takes' out
undone() {
    { tree; tree other; } >before
    exits 0 sessionfs "$@"
    sed -n 's/.*`\(sessionfs undo[^`]*\)` takes this.*/\1/p' out err >suggested
    bash suggested >&2
    { tree; tree other; } | diff before -
}
undone drop other/sessions/--tmp--/chat 2
undone hide --root other/sessions chat 2
undone drop --state-dir 'my state' chat 1
undone fork other/sessions/--tmp--/chat
undone move other/sessions/--tmp--/chat /srv/app
undone repair other/sessions/--tmp--/ill
