# The launcher as npm installs it, with the binary under test in the package for this system.
package=@sessionfs/$(node -p 'process.platform + "-" + process.arch')
mkdir -p node_modules/sessionfs "node_modules/$package"
cp "$REPOSITORY/packaging/npm/sessionfs.js" node_modules/sessionfs
echo "{\"optionalDependencies\": {\"$package\": \"*\"}}" >node_modules/sessionfs/package.json
ln -s "$(command -v sessionfs)" "node_modules/$package/sessionfs"
LAUNCHER=$PWD/node_modules/sessionfs/sessionfs.js
chmod +x "$LAUNCHER"

# An edit whose filter writes the binary's process id to the file `binary`, and then waits for the file `go`.
# shellcheck disable=SC2034
SLOW_EDIT=("$LAUNCHER" edit chat -- sh -c 'echo $PPID >binary; until [ -e go ]; do sleep 0.02; done; sed s/answer/reply/')

# ends_with STATUS: the last background job does so.
ends_with() {
    local status=0
    wait $! || status=$?
    is $status "$1"
}
