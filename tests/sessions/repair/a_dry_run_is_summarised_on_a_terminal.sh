# needs: script
add_log chat turns=60; sessionfs edit --rules json "$STORED" -- sed 12d
on_terminal() { script -qec "$*" /dev/null </dev/null; }
exits 1 on_terminal sessionfs repair --dry-run
has '^Not shown without --all: .*3[0-9][0-9] renumbered rows' out; has 'would be repaired' out; test "$(wc -l <out)" -lt 25
exits 1 on_terminal sessionfs repair --dry-run --all; test "$(wc -l <out)" -gt 1000
exits 1 sessionfs repair --dry-run; test "$(wc -l <out)" -gt 1000
