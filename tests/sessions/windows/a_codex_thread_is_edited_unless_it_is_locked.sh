# needs: windows codex jq python3
# time limit: 300
source "$PARTS/wine.sh"
source "$REPOSITORY/tests/sessions/codex/parts/home.sh"
build_helper
export CODEX_HOME=$PROFILE/.codex
record plain
cp "$(rollout chat)" before

exits 0 win ls --json "$WIN_HOME\\.codex"; has "$(id chat)" out
edit=(win edit "$(id chat)" --substitute s/goodbye/bye/g)
hold lock "$WIN_HOME\\.codex\\thread-writer-locks\\$(id chat).lock"
exits 1 "${edit[@]}"; has ': busy: ' err
cmp before "$(rollout chat)"
let_go

rm "$CODEX_HOME/thread-writer-locks/$(id chat).lock"
exits 0 "${edit[@]}"
test ! -e "$CODEX_HOME/thread-writer-locks/$(id chat).lock"
judge after chat; has bye after; lacks goodbye after
