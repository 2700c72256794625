# needs: windows
# time limit: 300
source "$PARTS/wine.sh"
add_log chat turns=4

# One that is refused tries again, since the others read the log too.
edit() {
    for _ in $(seq 8); do
        if win edit "$WIN_ROOT\\--tmp--\\chat" --substitute "s/answer $1/reply $1/g" >/dev/null 2>>refusals; then return; fi
    done
    cat refusals >&2 && return 1
}
edits=()
for turn in 1 2 3 4; do
    edit $turn &
    edits+=($!)
done
for job in "${edits[@]}"; do wait $job; done

exits 0 sessionfs cat $STORED; lacks answer out
exits 0 win history --json; is "$(wc -l <out)" 4
is "$(ls -A "${STORED%/*}")" session.v4.jsonl.zstd
