# needs: fuse
add_log chat format=3
sessionfs mount $MNT
stored_log chat turns=2 plain >$MNT/sessions/--tmp--/chat/session.v4.jsonl
has 'unread-turns: .* 1 turn that this log lacks.*repair --warnings' $MNT/errors
