export P=$ROOT/--tmp--; eval "$SETUP"
everything() { tree; find $ROOT -type d | sort; }; everything >before
exits 1 sessionfs repair --dry-run; everything | diff before -
sessionfs repair >report || { cat report; false; }; sessionfs check >&2; eval "$THEN"
sessionfs repair >out; has ' 0 repaired' out
sessionfs undo >out; everything | diff before -
