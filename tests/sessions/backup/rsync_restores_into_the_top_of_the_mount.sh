# needs: fuse rsync
add_log chat
sessionfs mount "$MNT"
mkdir -m 750 backup
rsync -a "$MNT/sessions" "$MNT/attachments" backup/
touch -d 2020-01-01 backup
mkdir -p restored/sessions
sessionfs mount restored new
rsync -a backup/ new/
diff -r backup/sessions new/sessions
is "$(stat -c '%a %Y' new)" "$(stat -c '%a %Y' backup)"
fails touch new/stray
has 'Read-only file system' err
