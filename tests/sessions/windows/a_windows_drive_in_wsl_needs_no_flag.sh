# needs: root unshare zstd
mkdir -p drive store/--D-app--/chat
stored_log chat | zstd -dc | sed '1s|"cwd":"/tmp"|"cwd":"D:\\\\app"|' >store/--D-app--/chat/session.v4.jsonl
exits 1 sessionfs check store

# The table of mounts is all that tells such a drive.
on_drive() { unshare --mount sh -c 'mount -t tmpfs drvfs drive && cp -r store drive && "$@"' sh "$@"; }
exits 0 on_drive sessionfs check drive/store
exits 1 on_drive sessionfs check --platform posix drive/store
