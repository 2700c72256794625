# needs: harness chromium playwright-core pnpm node jq strip zstd
# time limit: 1500
source "$PARTS/plugin.sh"
pack_plugin
make_incident "$ROOT"
make_session "$ROOT" early "Pear jam" 1 reply "How long does it boil?"
# The script puts other programs in the place of this link.
export SESSIONFS=$PWD/sessionfs-link SESSIONFS_TIMEOUT=15
ln -s "$BINARY" "$SESSIONFS"
beside_dsh added.mjs
