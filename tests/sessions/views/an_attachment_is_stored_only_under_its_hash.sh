# needs: fuse
add_log chat
echo picture >good
echo other >bad
hash=$(sha256sum good | cut -c 1-64)
object=v1/objects/${hash:0:2}/$hash
sessionfs mount "$MNT"
mkdir -p "$MNT/attachments/${object%/*}"

fails cp bad "$MNT/attachments/$object"
has 'attachment: .*SHA-256' "$MNT/errors"
fails cp good "$MNT/attachments/v1/picture.png"
is "$(tree "$DSH_HOME/attachments")" ''

cp good "$MNT/attachments/$object"
cp good "$MNT/attachments/$object"
fails cp bad "$MNT/attachments/$object"
# tar unlinks a file before it writes its successor, so the name is gone for a moment.
rm "$MNT/attachments/$object"
eventually has not-deleted "$MNT/errors"
cmp good "$DSH_HOME/attachments/$object"
cmp good "$MNT/attachments/$object"

# One that has rotted is cured, and kept.
cp bad "$DSH_HOME/attachments/$object"
cp good "$MNT/attachments/$object"
cmp good "$DSH_HOME/attachments/$object"
cmp bad "$(find "$STATE/quarantine" -type f -name "$hash")"
sessionfs unmount "$MNT"

cp -a "$ROOT" alone
sessionfs mount alone "$MNT"
test ! -e "$MNT/attachments"
