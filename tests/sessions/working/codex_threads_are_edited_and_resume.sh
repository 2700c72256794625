# needs: codex jq python3 flock zstd
# time limit: 300
source "$REPOSITORY/tests/sessions/codex/parts/home.sh"
record compressed
exits 0 sessionfs checkout work $CODEX_HOME
is "$(find work/sessions -type f | wc -l)" "$(find $CODEX_HOME -name 'rollout-*' | wc -l)"
stored=$(rollout chat); name=${stored#"$CODEX_HOME"/}; file=work/sessions/${name%.zst}
lengths $stored >before

cp $file original; sed -i 's/goodbye/a much longer goodbye/' $file
exits 1 sessionfs save work; has ': offsets: ' err
sed 's/goodbye/bye/g' original >$file
exits 1 flock "$CODEX_HOME/thread-writer-locks/$(id chat).lock" sessionfs save work; has ': busy: ' err

# Codex decompresses a rollout to resume it, and then appends.
judge first chat; has goodbye first
exits 0 sessionfs save work; has '^1 file saved' out
sessionfs cat "$(rollout chat)" | cmp - $file
lengths "$(rollout chat)" >after; test "$(wc -l <after)" -gt "$(wc -l <before)"
head -n "$(wc -l <before)" after | cmp - before
judge second chat; has bye second; lacks goodbye second
