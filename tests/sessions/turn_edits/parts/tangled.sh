# add_tangled FORMAT [ROOT]: the session `chat` becomes the one that tangled.py describes.
add_tangled() {
    local folder=${2:-$ROOT}/--tmp--/chat
    rm -rf "$folder"
    mkdir -p "$folder"
    python3 "$PARTS/tangled.py" "$1" >text
    { head -n 1 text | zstd -q && tail -n +2 text | zstd -q; } >"$folder/$(echo "session.v$1.jsonl.zstd" | sed 's/\.v0//')"
}

# rows TYPE FILTER: that filter's values for the rows of `chat` that have this type, on one line.
rows() { sessionfs cat chat 2>/dev/null | jq -c --arg type "$1" "select(.type == \$type) | $2" | paste -sd ' '; }
