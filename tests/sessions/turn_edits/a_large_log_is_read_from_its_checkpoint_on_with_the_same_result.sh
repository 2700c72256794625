# needs: jq zstd python3
source "$PARTS/tangled.sh"
# reads FROM COMMAND…: it reads the log from its start or from its checkpoint, and prints what it does without a cache.
reads() {
    cp "$STORED" before
    XDG_CACHE_HOME=/dev/null/none sessionfs "${@:2}" >expected 2>&1 || echo "exit $?" >>expected
    mv "$STORED" after; cp before "$STORED"
    RUST_LOG=debug sessionfs "${@:2}" >all 2>&1 || echo "exit $?" >>all
    grep -v '^\[DEBUG' all | diff expected -; cmp after "$STORED"
    is "$(grep -q 'from its checkpoint on' all && echo checkpoint || echo start)" "$1"
}
checkpoints() { find "$XDG_CACHE_HOME" -path '*.checkpoints/*' | wc -l; }
# add TYPE DATA [MEMBERS]: appends a row, as the harness would.
add() {
    local seq; seq=$(zstd -dc "$STORED" | tail -n 1 | jq .seq)
    echo "{\"type\":\"$1\",\"seq\":$((seq + 1)),\"time\":1800000000000,\"data\":$2${3:-}}" | zstd -q >>"$STORED"
}
add_large() {
    add_tangled "$1"; use chat
    zstd -dc "$STORED" | jq -c 'if .data.id == "prompt-2" then .data.content[0].text += " " * 5000000 else . end' >text
    { head -n 1 text | zstd -q && tail -n +2 text | zstd -q; } >"$STORED"
}

for format in 0 3 4; do
    add_large $format
    reads start ls --json; is "$(checkpoints)" 1
    reads checkpoint hide "$STORED" 4
    reads checkpoint hide quince 5
    reads checkpoint hide "$STORED" 9
    add session/title '{"title":"Medlars","messageSeqs":[],"source":{"kind":"user"}}'
    reads checkpoint ls --json; is "$(jq -r .title expected)" Medlars
    add plugin/own '{}'
    reads checkpoint ls --json; is "$(jq -r .state expected)" broken
    # The error is then in the checkpoint.
    rm -r "$XDG_CACHE_HOME"; reads start ls --json
    reads checkpoint hide "$STORED" 3; has '1 error' expected
    echo 'no JSON' | zstd -q >>"$STORED"
    reads checkpoint hide "$STORED" 1; has needs-repair expected
done

# Other options, another text of the same length, another build, and a damaged file.
add_large 4; reads start hide --dry-run "$STORED" 4; reads checkpoint hide --dry-run "$STORED" 4
reads start hide --dry-run "$STORED" 4 --known-type plugin/own; reads start hide --dry-run "$STORED" 4
sessionfs edit "$STORED" -- sed 's/Quince harvest/Cherry harvest/' >out
reads start ls --json; is "$(jq -r .title expected)" 'Cherry harvest'; fails grep -r Quince "$XDG_CACHE_HOME"
cp "$(command -v sessionfs)" .; PATH=$PWD:$PATH reads start hide --dry-run "$STORED" 4
reads start hide --dry-run "$STORED" 4
file=$(echo "$XDG_CACHE_HOME"/sessionfs/catalog/*.checkpoints/*); is "$(stat -c %a "$file")" 600
has Cherry "$file"; sed -i s/Cherry/Sherry/ "$file"; reads start hide --dry-run "$STORED" 4

# It goes with a secret, and with its log.
echo 'Cherry harvest' >secrets; sessionfs redact --from secrets >out; fails grep -r Cherry "$XDG_CACHE_HOME"
sessionfs ls >out; is "$(checkpoints)" 1
add_log other; rm -r "${STORED%/*}"; sessionfs ls >out; is "$(checkpoints)" 0
