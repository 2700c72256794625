# needs: zstd
# from_windows OPTION…: the session `chat` as DSH stores it for D:\code\app.
from_windows() {
    stored_log chat "$@" | zstd -dc | sed '1s|"cwd":"/tmp"|"cwd":"D:\\\\code\\\\app"|' >text
    mkdir -p $ROOT/--D-code-app--/chat
    { head -n 1 text | zstd -q; tail -n +2 text | zstd -q; } >$ROOT/--D-code-app--/chat/session.v4.jsonl.zstd
    use chat
}
from_windows poisoned
exits 1 sessionfs check; has '--platform windows' out
exits 0 sessionfs repair --platform windows
exits 0 sessionfs check --platform windows
exits 0 sessionfs cat $STORED
is "$(head -n 1 out)" "$(head -n 1 text)"

# DSH appends, and holds a semaphore that Linux cannot see.
from_windows
exits 0 sessionfs check --platform windows
stored_log chat turns=4 from_frame=7 >>$STORED
tree >before
exits 1 sessionfs edit --platform windows $STORED -- sed s/answer/reply/
has ': busy: .*DSH.*Windows.*stop' err
exits 1 sessionfs quarantine --platform windows $STORED; has ': busy: ' err
tree | diff before -
touch -d '1 minute ago' $STORED
exits 0 sessionfs edit --platform windows $STORED -- sed s/answer/reply/
exits 0 sessionfs edit --platform windows --allow-drop $STORED -- head -n -6; has 'restart DSH' err
