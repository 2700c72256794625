source "$PARTS/kill.sh"
add_log chat format=0 turns=1
sessionfs move chat /usr
stored_log chat plain | sed '1s|"/tmp"|"/usr"|' >upgraded.jsonl
DSH_HOME=$PWD/elsewhere sessionfs import upgraded.jsonl --state-dir other-state
cp elsewhere/sessions/*/chat/*.zstd $ROOT/--usr--/chat; tree >upgraded
exits 1 sessionfs undo; has 'upgraded.*sessionfs move' err; tree | cmp - upgraded
hinted; test -d $ROOT/--tmp--/chat; sessionfs check
# That move had both files, so it can be undone.
sessionfs undo; tree | cmp - upgraded

stored_log old format=0 turns=1 plain >old.jsonl
sessionfs import old.jsonl; add_log old
exits 1 sessionfs undo; has 'sessionfs quarantine' err
hinted; tree | cmp - upgraded
