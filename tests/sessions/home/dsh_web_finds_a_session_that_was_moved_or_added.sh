# needs: harness jq
source "$PARTS/harness.sh"
mkdir old new
id=$(echo "{\"op\":\"webCreate\",\"cwd\":\"$PWD/old\"}" | in_home --web | jq -r .)
turn() { echo "{\"op\":\"webTurn\",\"id\":\"$1\",\"content\":[{\"type\":\"text\",\"text\":\"Hello\"}]}"; }
turn "$id" | in_home --web >answers
registry=$DSH_HOME/storages/workspace.json
cp "$registry" first

sessionfs move "$id" "$PWD/new"
sessionfs undo
cmp "$registry" first

exits 0 sessionfs move "$id" "$PWD/new"
has 'restart DSH' err
fork=$(sessionfs fork "$id")
{ turn "$id" && turn "$fork" && echo '{"op":"workspaces"}'; } | in_home --web >answers
is "$(grep -c completed answers)" 2
is "$(tail -n 1 answers | jq -r '.[env.PWD + "/new"] | sort | .[]')" "$(printf '%s\n' "$id" "$fork" | LC_ALL=C sort)"
is "$(tail -n 1 answers | jq '.[env.PWD + "/old"] | length')" 0
