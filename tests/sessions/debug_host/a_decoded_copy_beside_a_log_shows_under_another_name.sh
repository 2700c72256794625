# needs: fuse
add_log chat
echo copy >$ROOT/$P; sessionfs mount $MNT
is "$(ls $(dirname $LOG) | xargs)" "session.v4.jsonl session.v4.jsonl.shadowed"
has answer $LOG; is "$(cat $LOG.shadowed)" copy
