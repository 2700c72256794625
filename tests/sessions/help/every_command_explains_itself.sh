# needs: fuse
export COLUMNS=100
snapshot sessionfs 0 sessionfs --help
commands=$(sed -n '/^Commands:/,/^$/s/^  \([a-z][a-z-]*\) .*/\1/p' out | grep -vx help)
has '^  check ' out
for command in $commands; do snapshot $command 0 sessionfs $command --help; done
