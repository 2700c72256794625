# needs: harness chromium playwright-core pnpm node jq strip zstd fuse
# time limit: 1500
source "$PARTS/plugin.sh"
pack_plugin
make_incident "$ROOT"; make_overflow "$ROOT"
make_session "$ROOT" misnamed "Pear jam" 4 reply "How long does it boil?"
mv "$ROOT"/--tmp--/{misnamed,"misnamed (copy)"}
make_session "$ROOT" markup "<img src=x onerror=alert(1)>" 5 search "Is this text?"
beside_dsh flows.mjs --add "$TARBALL"
exits 0 sessionfs check
