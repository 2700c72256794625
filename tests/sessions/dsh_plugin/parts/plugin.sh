source "$REPOSITORY/scripts/lib/incident.sh"

# pack_plugin: has scripts/dist pack the plugin with the binary under test, and names the tarball in $TARBALL.
# DSH then finds no other sessionfs on its PATH.
pack_plugin() {
    BINARY=$(command -v sessionfs)
    strip -o stripped "$BINARY"
    "$REPOSITORY/scripts/dist" --only-plugin --binary "$(node -p 'process.platform + "-" + process.arch')=stripped" dist >&2
    TARBALL=$(echo "$PWD"/dist/dsh-sessionfs-*.tgz)
    export BINARY TARBALL
}

# beside_dsh SCRIPT OPTION…: runs a script of this folder beside `scripts/harness/web OPTION…`.
beside_dsh() {
    PATH=${PATH//"${BINARY%/*}:"/} harness web "${@:2}" "$DSH_HOME" env HOME="$HOME" node "$PARTS/$1"
}
