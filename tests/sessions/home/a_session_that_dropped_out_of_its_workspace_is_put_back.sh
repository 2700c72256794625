# needs: harness jq zstd
source "$PARTS/harness.sh"
mkdir work other
registry=$DSH_HOME/storages/workspace.json
create() { echo "{\"op\":\"webCreate\",\"cwd\":\"$PWD/work\"}"; }
listed() { echo '{"op":"workspaces"}' | in_home --web | jq -r '.[env.PWD + "/work"][]'; }
warned() { { sessionfs check --json || [ $? = 1 ]; } | jq -r 'select(any(.problems[]; .rule == "workspace")) | .id'; }

# Another client than `dsh web` makes a session in the workspace's folder, and one in a folder without a workspace.
{
    create
    for folder in work other; do
        echo "{\"op\":\"create\",\"id\":\"in-$folder\",\"cwd\":\"$PWD/$folder\"}"
        echo "{\"op\":\"turn\",\"id\":\"in-$folder\",\"text\":\"Hello\"}"
    done
} | in_home --web >answers
id=$(head -n 1 answers | jq -r .)
use "$id"
is "$(warned)" ''

# While the log is unreadable, the next change of its workspace strikes it out.
cp "$STORED" readable
zstd -dc readable | zstd -q >"$STORED"
create | in_home --web >answers
lacks "$id" "$registry"
cp "$registry" struck
is "$(warned)" "$id"

exits 0 sessionfs repair
has 'back in its workspace' out
listed >ids
has "$id" ids
lacks in-work ids
sessionfs undo >out
cmp "$registry" struck

# A log that was mended in another way has only the warning.
cp readable "$STORED"
exits 0 sessionfs repair
exits 1 sessionfs repair --warnings --dry-run
cmp "$registry" struck
exits 0 sessionfs repair --warnings
cmp "$STORED" readable
is "$(warned)" ''
listed >ids
has "$id" ids
sessionfs undo >out
cmp "$registry" struck
cmp "$STORED" readable

# An archived session is left alone, and a pinned one is not.
jq --arg id "$id" '.global.archivedSessionIds = [$id]' struck >"$registry"
is "$(warned)" ''
jq --arg id "$id" '.global.pinnedSessionIds = [$id]' struck >"$registry"
is "$(warned)" "$id"

# A session that is older than its workspace was taken in at DSH's first start, unless it is a subagent.
cp struck "$registry"
for name in old subagent; do
    mkdir "${STORED%/*/*}/$name"
    zstd -dc readable | head -n 1 |
        jq -c --arg id $name 'del(.agentPreset) | .id = $id | .createdAt = 1 | if $id == "subagent" then .origin = $id else . end' |
        zstd -q >"${STORED%/*/*}/$name/${STORED##*/}"
done
is "$(warned | sort | xargs)" "old $id"
