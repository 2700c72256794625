# needs: harness node pnpm jq strip zstd
# time limit: 600
source "$PARTS/plugin.sh"
pack_plugin
export RELEASE=0.2.1rc2
beside_dsh host.mjs --harness $RELEASE --add "$TARBALL"
