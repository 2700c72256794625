# shellcheck shell=bash
# What a test's shell session starts with. It runs in a scratch folder that is also its home's parent.
set -Eeuo pipefail
trap 'echo "FAILED at line $((LINENO - 1)): $BASH_COMMAND" >&2' ERR

export ROOT=$DSH_HOME/sessions MNT=$PWD/mnt STATE=$XDG_STATE_HOME/sessionfs

# use ID: names that session's newest log as stored, in sessions/ and in frames/.
use() {
    STORED=$(printf '%s\n' "$ROOT"/*/"$1"/session*.jsonl* | tail -n 1)
    P=${STORED#"$ROOT"/}
    P=${P%.zstd}
    export STORED P LOG=$MNT/sessions/$P FRAMES=$MNT/frames/$P
}
if compgen -G "$ROOT/*/chat/session*" >/dev/null; then use chat; fi

# exits STATUS COMMAND…: its output goes to the files out and err.
exits() {
    local status=0
    "${@:2}" >out 2>err || status=$?
    [ "$status" = "$1" ] || { echo "exit $status, not $1: ${*:2}" && cat out err && return 1; } >&2
}

# fails COMMAND…: likewise, for any status but 0.
fails() {
    if "$@" >out 2>err; then echo "should have failed: $*" >&2 && return 1; fi
}

# has PATTERN FILE and lacks PATTERN FILE, with an extended regular expression.
has() { grep -aEq -e "$1" "$2" || { echo "no $1 in $2:" && head -c 3000 "$2" && return 1; } >&2; }
lacks() { if grep -aE -e "$1" "$2" >&2; then echo "found $1 in $2" >&2 && return 1; fi; }

is() { [ "$1" = "$2" ] || { echo "got '$1', not '$2'" >&2 && return 1; }; }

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

# serve ARGUMENT…: mounts in the foreground as job $SERVER, with its messages in the file terminal.
serve() {
    "${UNDER[@]}" sessionfs mount --foreground "$@" "$MNT" 2>terminal &
    export SERVER=$!
    eventually test -d "$MNT/sessions"
}
UNDER=()

# The line that mends the incident.
export MEND='/^{"type":"web\/brave-search-request"/s/{/{"ignorable":true,/'
