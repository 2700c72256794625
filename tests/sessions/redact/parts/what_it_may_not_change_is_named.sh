ln $STORED linked
TMPDIR=$PWD/spill exits 1 sessionfs redact --from secrets
test ! -e $DSH_HOME/storages/session_projcache/sessions/chat.json
has 'gone.json: this file of DSH or Codex still holds' err; has 'dsh-spill-1/output: ' err
has 'backup.gz: an archive' err; has 'chat/session.v4.jsonl.zstd: another hard link' err
has 'REDACTED\]/session.v4.jsonl.zstd: a secret is left in its path' err
lacks plum out; lacks plum err
is "$(sessionfs cat $ROOT/*/plum* | grep -c plum)" 1
