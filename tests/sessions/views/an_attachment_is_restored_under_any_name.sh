# needs: fuse rsync python3
add_log chat
names=(.env.sample .eslintrc.backup ._x ._x.abcdef .notes.swp 'notes~' '#notes#' sedAb12Cd 4913 .tmpAb12Cd a.tmp
    .DS_Store session.lock session.v4.jsonl a.jsonl.zstd a.shadowed)
echo contents >contents
hash=$(sha256sum contents | cut -c 1-64)
folder=attachments/v1/files/${hash:0:2}/$hash
mkdir -p "backup/$folder"
for name in "${names[@]}"; do cp contents "backup/$folder/$name"; done

by_cp() { cp -a backup/. "$MNT"; }
by_tar() { tar -C backup -c . | tar -C "$MNT" -x; }
by_rsync() { rsync -a backup/ "$MNT/"; }
for restore in by_cp by_tar by_rsync; do
    sessionfs mount "$MNT"
    $restore
    diff -r backup/attachments "$DSH_HOME/attachments"
    is "$(cat "$MNT/errors")" ''
    sessionfs unmount "$MNT"
    diff -r backup/attachments "$DSH_HOME/attachments"
    rm -r "$DSH_HOME/attachments"
done

# Such a name excuses neither wrong bytes nor a wrong place.
sessionfs mount "$MNT"
mkdir -p "$MNT/$folder"
echo wrong >wrong
fails cp wrong "$MNT/$folder/.env.sample"
fails cp contents "$MNT/attachments/v1/.env.sample"

# This one is made just as rsync makes its temporary file, but keeps its name.
python3 -c 'import sys; open(sys.argv[1], "x+").write("contents\n")' "$MNT/$folder/.env.sample"
sessionfs unmount "$MNT"
cmp contents "$DSH_HOME/$folder/.env.sample"
