# needs: codex jq python3
source "$PARTS/home.sh"
record plain
refused() {
    local log; log=$(rollout $1); cp $log before
    exits 1 sessionfs edit $log -- sed "$2"; has "$3" err
    cmp before $log
}
refused parent 's/second question/second questions/' ':19:1: offsets: this row is 1 byte longer'
refused parent '3d; s/second question/second questions/' ':18:1: offsets: '
refused parent 8p ':9:1: offsets: there is no room'
refused parent '8{h;d};9G' ': offsets: '
refused parent '8s/"ordinal":7/"ordinal":99/' ':8:1: offsets: '
refused parent '3d; 8s/}$//' ':7:[0-9]+: json: '
refused parent 1d ': header: '
refused parent '1s/"cwd"/"c"/' ': header: payload.cwd'
refused parent '1s/"id":"0/"id":"1/' ': header: payload.id'
refused parent '1s/paginated/legacy/' ': header: '
refused parent '$s/"ordinal":[0-9]*,//' ': ordinal: '
refused parent '8s/input_text/text/' ': rollout-row: '
refused parent '8s/"role"/"r"/' ': rollout-row: '
refused parent '8s/parent/\\ud800/' ': rollout-row: '
refused fork '1s/"end_byte_offset":[0-9]/"end_byte_offset":9/' ': parent-link: '
refused legacy 1d ': header: '

# An editor's line ends and byte order mark change nothing, and a row can go at the end.
sessionfs edit "$(rollout parent)" -- sed '1s/^/\xEF\xBB\xBF/; s/$/\r/' >out; has unchanged out
sessionfs edit "$(rollout parent)" -- sed '$p; $s/"ordinal":26/"ordinal":27/'
judge after parent fork
