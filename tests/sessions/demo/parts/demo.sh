# demo COMMAND…: runs scripts/demo under that command, on the binary under test. It must tell the whole story and
# leave nothing behind.
demo() {
    mkdir -m 1777 scratch; cp -r "$REPOSITORY/scripts" "$(command -v sessionfs)" .; chmod -R a+rX .
    TMPDIR=$PWD/scratch SESSIONFS=./sessionfs exits 0 "$@" scripts/demo
    has 'unknown-type: ' out; has ':6:[0-9]+: seq: ' out; has 'assistant +Here is' out; has ' stuck .*Quince' out; has ' sound .*Quince' out; has '# Done' out
    is "$(ls -A scratch)" ""; lacks "$PWD" /proc/self/mountinfo
}
