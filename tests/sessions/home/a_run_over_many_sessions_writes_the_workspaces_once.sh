# needs: jq
for id in one two three; do add_log $id; done
registry=$DSH_HOME/storages/workspace.json
mkdir -p "$DSH_HOME/storages" first second
jq -n '{unit: {name: "workspace", version: 2}, global: {initialized: true, workspaceIds: ["w"]},
    tables: {workspaces: {w: {path: "/tmp", sessionIds: ["other", "one", "two"]}}}}' | tee original >"$registry"
members() { jq -r --arg path "$1" '.tables.workspaces[] | select(.path == $path) | .sessionIds | sort | join(" ")' "$registry"; }

exits 0 sessionfs move /tmp first
is "$(members /tmp) / $(members "$PWD/first")" 'other / one three two'
is "$(find "$STATE" -name '*.side-*' | wc -l) $(grep -c 'dsh web' err)" '1 1'
sessionfs undo >out 2>err; cmp original "$registry"

# If DSH has written the file since, the undo only moves the sessions within it.
sessionfs move /tmp first >out 2>err
jq '.global.archived = ["other"]' "$registry" >changed; cp changed "$registry"
sessionfs undo >out 2>err
is "$(members /tmp) / $(members "$PWD/first")" 'one other three two / '; has archived "$registry"

# A run that is killed before its end, and stays because DSH has gone on, is entered by the recovery.
cp original "$registry"
sessionfs move one two three second --post-save 'case $SESSIONFS_LOG in */two/*) kill -9 $PPID ;; esac' >out 2>err || true
cmp original "$registry"
stored_log one turns=4 from_frame=7 >>"$(echo "$ROOT"/*second*/one/*.zstd)"
sessionfs history >out 2>err
has '\bone\b' <(members "$PWD/second"); lacks '\bone\b' <(members /tmp)
