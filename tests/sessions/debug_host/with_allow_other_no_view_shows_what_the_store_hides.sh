# needs: fuse root jq zstd
source "$PARTS/other_users.sh"
source "$PARTS/../../views/parts/titled.sh"
titled open 'Public title'
titled closed 'Secret folder'
titled private 'Secret log'
titled shared 'Shared title'
add_log chat
echo Secret picture >picture
hash=$(sha256sum picture | cut -c 1-64)
install -D -m 644 picture "$DSH_HOME/attachments/v1/objects/${hash:0:2}/$hash"
chmod -R a+rX "$DSH_HOME"
sessionfs mount -o allow_other "$MNT"
for id in closed private; do
    sed -i 's/answer 1/Secret answer/' "$MNT/sessions/--tmp--/$id/session.v4.jsonl"
    fails sed -i 5d "$MNT/sessions/--tmp--/$id/session.v4.jsonl"
done
chmod 700 "$DSH_HOME" "$MNT/sessions/--tmp--/closed"
chmod 600 "$MNT/sessions/--tmp--/private/session.v4.jsonl"
chgrp 4300 "$MNT/sessions/--tmp--/shared"
chmod 750 "$MNT/sessions/--tmp--/shared"

# Prints the names and the texts that a user can reach. Some of them are refused.
crawl() { "$@" sh -c 'find "$MNT" -printf "%p %l\n"; grep -r "" "$MNT"' 2>/dev/null || true; }
sees_no_secret() { crawl as 4242 >seen && lacks 'Secret|Shared' seen; }
crawl env >seen
has 'transcripts/.*Secret-folder' seen
eventually sees_no_secret
has 'transcripts/.*Public-title.*answer 1' seen
has 'by-name/.*Public-title' seen
crawl setpriv --reuid 4242 --regid 4242 --groups 4300 >seen
has 'transcripts/.*Shared-title.*answer 1' seen

# Knowing the name does not help, nor does it that root has just used it.
for path in "$MNT"/transcripts/*/*Secret* "$MNT"/attachments/v1/objects/*/*; do
    has Secret "$path"
    fails as 4242 cat "$path"
    has 'Permission denied' err
done

chmod 700 "$MNT/sessions/--tmp--"
is "$(as 4242 find "$MNT/by-name" "$MNT/transcripts" -mindepth 1)" ''
