# What a test's shell session starts with. It runs in a scratch folder that is also its home's parent.
set -Eeuo pipefail
shopt -s inherit_errexit
# The shell drops the status of a substitution in an argument. The runner fails a session that wrote to $FAILURES.
trap 'echo "FAILED with $? at ${BASH_SOURCE[0]:-the script}:$LINENO: $BASH_COMMAND" >>"$FAILURES"' ERR

export ROOT=$DSH_HOME/sessions MNT=$PWD/mnt STATE=$XDG_STATE_HOME/sessionfs

# use ID: names that session's newest log as stored, in sessions/ and in frames/.
use() {
    STORED=$(printf '%s\n' "$ROOT"/*/"$1"/session*.jsonl* | tail -n 1)
    P=${STORED#"$ROOT"/}
    P=${P%.zstd}
    export STORED P LOG=$MNT/sessions/$P FRAMES=$MNT/frames/$P
}
if compgen -G "$ROOT/*/chat/session*" >/dev/null; then use chat; fi

# These two serve a session that is a test by itself; a Rust test has `Log`.
# stored_log ID [OPTION…] prints a log that the harness opens: format 4, with three turns unless told otherwise.
# Turn N holds "question N" and "answer N". The options are format=N, turns=N, plain (not compressed),
# poisoned (a plugin's event after the first two of three turns) and from_frame=N (only the frames from N on).
stored_log() { "$RUNNER" --print-log "$@"; }

# add_log ID [OPTION…] stores that log in $ROOT, in the project /tmp. The session `chat` is then in use.
add_log() {
    "$RUNNER" --add-log "$@"
    if [ "$1" = chat ]; then use chat; fi
}

# add_recording OPTION…: copies into $ROOT what `scripts/harness/record OPTION…` records. A recording is made once,
# and again when a script changes. Its workspace is shared: a test that writes there records its own.
add_recording() {
    local key
    key=$({
        echo "$RECORDINGS $*"
        find "$REPOSITORY/scripts" -name '.*' -prune -o -name __pycache__ -prune -o -type f -print0 | sort -z | xargs -0 cat
    } | sha256sum | cut -c 1-12)
    mkdir -p "$RECORDINGS"
    (
        flock 9
        if [ ! -d "$RECORDINGS/$key/sessions" ]; then
            rm -rf "${RECORDINGS:?}/$key"
            harness record --rate 0 --cwd "$RECORDINGS/$key/work" "$@" "$RECORDINGS/$key/unfinished" >&2 9>&-
            mv "$RECORDINGS/$key/unfinished" "$RECORDINGS/$key/sessions"
        fi
    ) 9>"$RECORDINGS/$key.lock"
    cp -a "$RECORDINGS/$key/sessions/." "$ROOT"
    if compgen -G "$ROOT/*/chat/session*" >/dev/null; then use chat; fi
}

# exits STATUS COMMAND…: its output goes to the files out and err.
exits() {
    local status=0
    "${@:2}" >out 2>err || status=$?
    [ "$status" = "$1" ] || { echo "exit $status, not $1: ${*:2}" && cat out err && return 1; } >&2
    lacks 'panicked at ' err
}

# fails COMMAND…: likewise, for any status that a program chooses to report an error. A panic (101),
# a timeout (124), a program that did not start (126, 127) and death by a signal are not that.
fails() {
    local status=0
    "$@" >out 2>err || status=$?
    if ((status == 0 || status == 101 || status == 124 || status == 126 || status == 127 || (status > 128 && status < 193))); then
        { echo "exit $status, not an ordinary failure: $*" && cat out err; } >&2
        return 1
    fi
    lacks 'panicked at ' err
}

# has PATTERN FILE and lacks PATTERN FILE, with an extended regular expression. The file must be readable.
has() { grep -aEq -e "$1" "$2" || { echo "no $1 in $2:" && head -c 3000 "$2" && return 1; } >&2; }
lacks() {
    local status=0
    grep -aE -e "$1" "$2" >&2 || status=$?
    case $status in
        0) echo "found $1 in $2" >&2 && return 1 ;;
        1) return 0 ;;
        *) echo "could not search $2 for $1" >&2 && return 1 ;;
    esac
}

# is ACTUAL EXPECTED
is() {
    [ ! -s "$FAILURES" ] || return 1
    [ $# = 2 ] || { echo "is takes 2 arguments, not $#: $*" >&2 && return 1; }
    [ "$1" = "$2" ] || { echo "got '$1', not '$2'" >&2 && return 1; }
}

# snapshot NAME STATUS COMMAND…: as `exits`, and all that it prints must be as in the area's snapshots/NAME.snap.
# There the scratch folder reads /scratch.
snapshot() {
    exits "${@:2}"
    mkdir -p "$SNAPSHOTS"
    { echo "\$ ${*:3}"; cat out; [ ! -s err ] || { echo '--- stderr' && cat err; }; echo "--- exit $2"; } >>"$SNAPSHOTS/$1"
}

# eventually COMMAND…: retries for ten seconds.
eventually() {
    for _ in $(seq 200); do
        if "$@" 2>/dev/null; then return 0; fi
        sleep 0.05
    done
    "$@"
}

# The stored files and their hashes, lock files aside.
tree() { (cd "${1:-$ROOT}" && find . -type f ! -name session.lock -print0 | sort -z | xargs -0r sha256sum); }

# harness TOOL ARGUMENT…: the driver keeps its releases in the real cache, and gives them a scratch home.
harness() { HOME=$REAL_HOME XDG_CACHE_HOME=$HARNESS_CACHE "$REPOSITORY/scripts/harness/$1" "${@:2}"; }

# is_installed RELEASE: whether a test can run that release of DSH. Only `scripts/test --all` installs the older ones.
# Under SESSIONFS_NO_SKIP a missing one fails the test.
is_installed() {
    if [ -d "$HARNESS_CACHE/sessionfs-harness/$1" ]; then return 0; fi
    if [ -n "${SESSIONFS_NO_SKIP:-}" ]; then echo "needs harness-$1" >>"$FAILURES"; fi
    echo "harness-$1" >>"${SESSIONFS_MISSING:-/dev/null}"
    return 1
}

# installed RELEASE…: prints those that are installed.
installed() {
    local release
    for release in "$@"; do
        if is_installed "$release"; then echo "$release"; fi
    done
}

# The formats that `scripts/conformance` can try, since every release that reads them is installed.
installed_formats() {
    if ! is_installed 0.1.5rc1; then echo 4; elif ! is_installed 0.1.2rc1; then echo 3 4; else echo 0 3 4; fi
}

# serve ARGUMENT…: mounts in the foreground as job $SERVER, with its messages in the file terminal.
serve() {
    "${UNDER[@]}" sessionfs mount --foreground "$@" "$MNT" 2>terminal &
    export SERVER=$!
    eventually test -d "$MNT/sessions"
}
UNDER=()

# under COMMAND…: later calls of `serve` run the mount under that command.
under() { UNDER=("$@"); }

# The line that mends the incident.
export MEND='/^{"type":"web\/brave-search-request"/s/{/{"ignorable":true,/'
