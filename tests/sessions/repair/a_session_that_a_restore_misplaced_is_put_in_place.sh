add_log nested; add_log broken poisoned; add_log beside; add_log chat
nest=$ROOT/home/ana/.dsh/sessions/--tmp--
mkdir -p "$nest" "$DSH_HOME/--tmp--"
mv "$ROOT"/--tmp--/{nested,broken} "$nest"; mv "$ROOT/--tmp--/beside" "$DSH_HOME/--tmp--"
cp "$nest/nested/session.v4.jsonl.zstd" bytes
tree "$DSH_HOME" >before
exits 1 sessionfs repair --dry-run; tree "$DSH_HOME" | diff before -
exits 0 sessionfs repair; has '^1 healthy, 3 repaired' out
is "$(cd "$DSH_HOME" && find . -name '*.zstd' -printf '%h\n' | sort | xargs)" "$(echo ./sessions/--tmp--/{beside,broken,chat,nested})"
cmp bytes "$ROOT/--tmp--/nested/session.v4.jsonl.zstd"
exits 0 sessionfs check; has '4 healthy.* 0 warnings' out
sessionfs undo >&2; tree "$DSH_HOME" | diff before -

# Restored into an empty home, which has no root yet.
rm -r "${DSH_HOME:?}"/*; add_log chat; mv "$ROOT/--tmp--" "$DSH_HOME"; rmdir "$ROOT"
exits 0 sessionfs repair; test -f "$STORED"
