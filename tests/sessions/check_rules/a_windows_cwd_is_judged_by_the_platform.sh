add_log chat plain; mv $STORED posix; rm -r $ROOT/--tmp--
place() {
    rm -rf "${ROOT:?}"/*; mkdir -p "$ROOT/$2/chat"
    sed "1s|/tmp|$1|" posix >"$ROOT/$2/chat/session.v4.jsonl"
}
place 'D:\\\\code\\\\app' --D-code-app--
exits 1 sessionfs check; has 'header: cwd .*--platform windows' out
exits 0 sessionfs check --platform windows; has ' 0 warnings' out
place 'd:/Code/app' --D-code-app--; sessionfs check --platform windows
place '\\\\\\\\server\\\\share' --server-share--; sessionfs check --platform windows
place 'D:\\\\code\\\\app' --D-code-other--
exits 1 sessionfs check --platform windows; has 'header-path: ' out
place 'D:app' --D-app--
exits 1 sessionfs check --platform windows; has 'header: cwd ' out
exits 1 sessionfs check; lacks 'platform windows' out
