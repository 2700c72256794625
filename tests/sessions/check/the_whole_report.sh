add_log chat
snapshot sound 0 sessionfs check
add_log poisoned poisoned
add_log old format=0 poisoned
add_log torn; truncate -s -9 $ROOT/*/torn/*.zstd
snapshot broken 1 sessionfs check
snapshot broken_as_json 1 sessionfs check --json $ROOT/*/poisoned
snapshot nothing_there 2 sessionfs check nowhere
