add_log chat poisoned
mv $ROOT/--tmp--/chat{,2}
exits 1 sessionfs repair --json --pre-save false; has "\"moved_to\":\"$STORED\".*\"left\"" out
sessionfs history >out; has 'moved to' out; lacks ignorable out
