# needs: codex jq python3 fuse
source "$PARTS/home.sh"
record plain
mkdir $CODEX_HOME/archived_sessions; mv "$(rollout tools)" $CODEX_HOME/archived_sessions; zstd -q --rm "$(rollout chat)"

sessionfs ls --json $CODEX_HOME >list
about() { jq -c --arg id "$(id $1)" "select(.id == \$id) | $2" list; }
is "$(about chat '[.title, .turns, .tokens, .model, .state]')" '["chat: my key is sk-demo-0123456789",3,330,"mock","sound"]'
is "$(about legacy '[.turns, .tokens]')" '[2,330]'
is "$(about fork .parent)" "\"$(id parent)\""

found() { sessionfs grep --json "$1" $CODEX_HOME | jq -r '"\(.turn):\(.role)"' | xargs; }
is "$(found goodbye)" '3:user 3:assistant'
is "$(found 'second question')" '2:user 2:assistant'
is "$(found 'a long story')" '1:user 1:assistant'
is "$(found 'CONTEXT CHECKPOINT')" '2:assistant'
is "$(found says-hi)" '2:user 2:assistant 2:tool 2:user 2:assistant 2:tool'
sessionfs show --context "$(id compacted)" >out; has 'go on' out; lacks 'Answer to compacted' out

sessionfs mount $CODEX_HOME $MNT
is "$(cat $MNT/transcripts/*/*chat*.md | grep -c goodbye)" 2
has 'look around' $MNT/by-name/*/*tools*
sessionfs unmount $MNT

tree $CODEX_HOME >before
for command in 'hide 1' 'drop 1' trim fork 'move /tmp'; do
    read -r name rest <<<"$command"
    fails sessionfs $name "$(id parent)" $rest; has 'for DSH only' err
done
fails sessionfs import "$(rollout parent)"; has 'DSH' err
tree $CODEX_HOME | cmp - before
