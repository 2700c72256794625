exits 1 sessionfs repair --pre-save 'case $SESSIONFS_LOG in */refused/*) exit 1; esac'
has '^0 healthy, 1 repaired, 1 left, 1 busy' out
