# needs: codex jq python3
# time limit: 200
source "$PARTS/home.sh"
record plain
mkdir $CODEX_HOME/archived_sessions; echo '{}' >$CODEX_HOME/history.jsonl
mv "$(rollout legacy)" $CODEX_HOME/archived_sessions
exits 0 sessionfs check $CODEX_HOME
is "$(cat out)" 'Checked 8 logs for Codex: 8 healthy, 0 broken; skipped 1 plain .jsonl file that neither DSH nor Codex wrote. 0 errors, 0 warnings.'

sed -i 1d "$(rollout chat)"
sed -i '$s/"ordinal":[0-9]*,//' "$(rollout tools)"
sed -i 's/first question/1st/' "$(rollout parent)"
cut=$(rollout compacted); zstd -q --rm --no-check $cut; truncate -s -9 $cut.zst
rm "$(rollout reverted)"
exits 1 sessionfs check --json $CODEX_HOME
jq -r 'select(.ok | not) | .problems[-1].rule' out | xargs >rules
is "$(cat rules)" 'header ordinal torn-tail parent-link parent-link'
mend=$(jq -r '.problems[].command // empty' out)
for name in chat tools compacted fork reverted; do exits 1 harness codex-oracle judge --id "$(id $name)" $CODEX_HOME; done

tree $CODEX_HOME >before
exits 1 sessionfs repair $CODEX_HOME; cat out err >both; has 'for DSH only' both
tree $CODEX_HOME | cmp - before
eval "$mend"
tools=$(rollout tools); cp $tools whole
sed -i '1s/"cwd":"[^"]*",//' $tools; sessionfs edit $tools -- cat $PWD/whole; cmp whole $tools
judge after tools
