# shellcheck shell=bash
# Other compilers and tools: from rustup where it reaches its server, else from conda-forge. Needs setup.sh.

# They and their build caches are kept here. Several checkouts may share one folder.
TOOLS_DIR=${SESSIONFS_TOOLS_DIR:-$TARGET_DIR/tools}

# rustup_installs ARGUMENT…: without its server rustup waits for minutes, so ask it something small first.
rustup_installs() {
    have rustup || return 1
    # `rustup check` exits 100 when there are updates.
    timeout 5 rustup check >/dev/null 2>&1 || [ $? = 100 ] || return 1
    # Scripts may run side by side, and rustup takes no lock.
    flock "$(rustup show home)" rustup "$@" >&2
}

has_conda_packages() { [ -e "$TOOLS_DIR/$1/installed" ]; }

# provide_conda_packages NAME SPEC…: installs into $TOOLS_DIR/NAME, once.
provide_conda_packages() {
    has_conda_packages "$1" && return
    have micromamba || { say "Missing: ${*:2}. With micromamba on PATH, this script installs it." && return 1; }
    say "Installing from conda-forge: ${*:2}"
    rm -rf "${TOOLS_DIR:?}/$1"
    micromamba create --quiet --yes --prefix "$TOOLS_DIR/$1" --override-channels -c conda-forge "${@:2}" >&2 &&
        touch "$TOOLS_DIR/$1/installed"
}

# provide_node_tools: installs what scripts/node-tools lists into $NODE_TOOLS, and puts its programs on PATH.
NODE_TOOLS=$TOOLS_DIR/node-tools
provide_node_tools() {
    provide node:nodejs npm || return 1
    mkdir -p "$NODE_TOOLS"
    (
        # Scripts may run side by side.
        flock 9
        cp "$REPOSITORY"/scripts/node-tools/* "$NODE_TOOLS"
        cmp -s "$NODE_TOOLS/package-lock.json" "$NODE_TOOLS/installed" && exit
        cd "$NODE_TOOLS" && npm ci --ignore-scripts --no-audit --no-fund --loglevel error >&2 &&
            cp "$NODE_TOOLS/package-lock.json" "$NODE_TOOLS/installed"
    ) 9>"$NODE_TOOLS/lock" || return 1
    PATH=$PATH:$NODE_TOOLS/node_modules/.bin
}

has_target() { [ -d "$(rustc --print target-libdir --target "$1")" ]; }

# use_build_cache NAME: has cargo build in $TOOLS_DIR/build/NAME, and holds that folder until this shell ends.
use_build_cache() {
    export CARGO_TARGET_DIR=$TOOLS_DIR/build/$1
    mkdir -p "$CARGO_TARGET_DIR"
    exec 9>"$CARGO_TARGET_DIR/lock"
    flock 9
    # Cargo compares times only, so it would take another checkout's build of this crate for ours.
    if [ "$(cat "$CARGO_TARGET_DIR/checkout" 2>/dev/null)" != "$REPOSITORY" ]; then
        find "$CARGO_TARGET_DIR" -path '*/.fingerprint/sessionfs-*' -prune -exec rm -rf {} +
        echo "$REPOSITORY" >"$CARGO_TARGET_DIR/checkout"
    fi
}
