# needs: fuse
export COLUMNS=100
snapshot sessionfs 0 sessionfs --help
commands=$(sed -n '/^Usage:/,/^Options:/s/^  \([a-z][a-z-]*\) .*/\1/p' out)
grep -qx undo <<<"$commands"
for command in $commands; do snapshot $command 0 sessionfs $command --help; done
