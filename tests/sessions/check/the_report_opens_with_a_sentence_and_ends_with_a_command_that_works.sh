# needs: script zstd
ID=session-0c4a7e10-52b1-4d6e-9a3f-7be1d2c80a11
on_terminal() { NO_COLOR=1 script -qec "sessionfs $*" /dev/null </dev/null | tr -d '\r'; }
follow() { eval "$(tail -n 1 out)" >&2; sessionfs check "$@" >&2; }

add_log $ID poisoned
exits 1 sessionfs check
head -n 1 out >first; has 'This session will not open, because a plugin' first
has '^/.*:9:1: error: unknown-type' out; has '^/.*:16:1: error: unknown-type' out
is "$(grep -oE 'sessionfs (repair|edit)' out | paste -sd ,)" 'sessionfs repair,sessionfs edit,sessionfs repair'
follow; sessionfs undo

snapshot on_a_terminal 1 on_terminal check
follow; sessionfs undo
exits 1 on_terminal check --all; has ':16:1: error' out

# The short id is as long as it must be, and a session of another root keeps its path.
add_log session-0c4a7e10-ffff-4d6e-9a3f-7be1d2c80a11
exits 1 on_terminal check; is "$(tail -n 1 out)" '  sessionfs repair 0c4a7e10-52b1-4d'
cp -r $ROOT copy
exits 1 on_terminal check copy; follow copy; exits 1 sessionfs check

# One command mends several sessions, whatever their faults are.
add_log old format=0 poisoned; add_log headless from_frame=1
exits 1 sessionfs check; is "$(tail -n 1 out)" '  sessionfs repair'; follow

# A fault of the file or of its place ends with a command that works, too.
add_log chat
for fault in 'head -c 64 /dev/zero >>$STORED' 'zstd -dc $STORED >${STORED%.zstd}' 'touch $ROOT/--tmp--/notes.jsonl' \
    'mv $STORED ${STORED/v4/v3}' 'cp -r $ROOT/--tmp--/chat{,.bak}'; do
    eval "$fault"; exits 1 sessionfs check; follow
done
