add_log chat
add_log poisoned poisoned
add_log old format=0 poisoned
add_log misplaced; mv $ROOT/--tmp--/misplaced $ROOT/--tmp--/renamed
add_log gap; sessionfs edit --rules json $ROOT/*/gap -- sed 10d
snapshot dry_run 1 sessionfs repair --dry-run
snapshot repaired 0 sessionfs repair
snapshot nothing_to_do 0 sessionfs repair
