# needs: node npm jq strip
source "$PARTS/plugin.sh"
pack_plugin
tar -tzf "$TARBALL" | grep -v '/$' | sort >all
tar -tzf "$(npm pack --silent --offline "$REPOSITORY/packaging/dsh-plugin")" | sort >packed
is "$(comm -13 all packed)" ''
is "$(comm -23 all packed | sed 's|.*/||' | xargs)" 'LICENSE-APACHE LICENSE-MIT sessionfs copyright'
is "sessionfs $(tar -xzOf "$TARBALL" package/package.json | jq -r .version)" "$(sessionfs --version)"
