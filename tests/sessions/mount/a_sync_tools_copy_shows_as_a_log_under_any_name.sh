# needs: fuse
add_log chat
folder=$(dirname $STORED); stored_log chat turns=4 >copy; echo notes | zstd -q >$folder/notes.zst
names=('session.v4.jsonl (conflicted copy).zstd' session.v4.jsonl.sync-conflict-1-AB.zstd session.v4.jsonl.zstd.conflict1)
for name in "${names[@]}"; do cp copy "$folder/$name"; done
sessionfs mount $MNT
for name in "${names[@]}"; do zstd -dc copy | cmp - "$(dirname $LOG)/${name%.zstd}"; done
is "$(grep -rl 'answer 4' $MNT/sessions | wc -l)" 3; cmp $folder/notes.zst $(dirname $LOG)/notes.zst
