# shellcheck shell=bash
# What the scripts share: each installs what it needs where it may, and otherwise names it.

REPOSITORY=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
TARGET_DIR=${CARGO_TARGET_DIR:-$REPOSITORY/target}
export REPOSITORY TARGET_DIR

say() { printf '%s\n' "$*" >&2; }
die() { say "${0##*/}: $*" && exit 2; }
have() { command -v "$1" >/dev/null; }

# as_root COMMAND…: sudo may ask for a password only where someone can type it.
as_root() {
    if [ "$(id -u)" = 0 ]; then
        "$@"
    elif ! have sudo; then
        return 1
    elif [ -t 0 ]; then
        sudo "$@"
    else
        sudo -n "$@"
    fi
}

install_packages() {
    # Scripts may run side by side, and only one apt may.
    local apt=(flock /etc/apt env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
    if have apt-get && { [ "$(id -u)" = 0 ] || have sudo; }; then
        say "Installing: $*"
        # One unreachable source fails the update, though the others may have all we need.
        as_root "${apt[@]}" update >&2 || true
        as_root "${apt[@]}" install -y --no-install-recommends "$@" >/dev/null && return
    fi
    say "Missing: $*. On Debian or Ubuntu: sudo apt-get install $*"
    return 1
}

# provide PROGRAM[:PACKAGE]…: fails if one is still missing.
provide() {
    local need missing=()
    for need in "$@"; do
        have "${need%:*}" || missing+=("${need#*:}")
    done
    [ ${#missing[@]} = 0 ] || install_packages "${missing[@]}"
}

# provide_python MODULE:PACKAGE: Debian ships parts of Python's own library apart.
provide_python() {
    provide python3 && { python3 -c "import ${1%:*}" 2>/dev/null || install_packages "${1#*:}"; }
}

provide_rust() {
    have cargo || PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
    have cargo || die "Rust is missing. Install it from https://rustup.rs, or set SESSIONFS to a built binary."
    provide cc:build-essential || die "a C compiler is needed to build zstd."
}

can_mount() { [ -r /dev/fuse ] && [ -w /dev/fuse ] && have fusermount3; }
