# needs: jq zstd
source "$REPOSITORY/scripts/lib/incident.sh"
add_log sound; add_log poisoned poisoned; make_overflow "$ROOT"
said() { { sessionfs check --json "$1" || true; } | jq -r '.diagnosis | "\(.effect) \(.cause): \(.sentence)"'; }
is "$(said sound)" 'null null: null'
is "$(said poisoned)" 'will-not-open unknown-type: This session will not open, because a plugin wrote an event that DSH does not know (web/brave-search-request).'
is "$(said quince)" 'turns-fail context-window: Every turn of this session will fail, because its history is larger than the model can take.'
add_log foreign
sessionfs move foreign 'D:\code' --platform windows >out
is "$(said foreign)" 'will-not-open foreign-folder: This session will not open, because the directory that it works in is not a path of this system.'
mv "$ROOT"/--tmp--/{poisoned,renamed}
is "$(said "$ROOT/--tmp--/renamed")" 'hides-all misnamed: DSH will not list any session, because this log does not match its file name or its folder.'
