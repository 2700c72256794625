# needs: harness-0.1.2rc1 node pnpm jq strip zstd
# time limit: 600
source "$PARTS/plugin.sh"
pack_plugin
export RELEASE=0.1.2rc1
beside_dsh host.mjs --harness $RELEASE --add "$TARBALL"
