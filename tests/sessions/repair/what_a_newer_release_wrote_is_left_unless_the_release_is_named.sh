# needs: jq zstd
source "$PARTS/edited.sh"
add_edited side 4 '.[0].origin = "side"'
add_edited moved 4 'reduce range(300) as $_ (.; add("acme/note"; {}; {})) | add("workspace-root/change"; {cwd: "/tmp"}; {})'
add_edited names 4 'add("subagent/catalog"; {version: 3, childId: "c", childCreatedAt: 5, mode: "one-shot", name: "ada"}; {})'
tree >before
for flags in '' --warnings '--harness 0.2.3-alpha.2'; do
    exits 1 sessionfs repair $flags; is "$(grep -c 'left: .*a newer release' out)" 3
    tree | diff before -
done
grep '^    sessionfs ' out >commands; bash -e commands >&2
exits 0 sessionfs check
