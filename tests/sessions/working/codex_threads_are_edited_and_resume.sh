# needs: codex jq python3 flock zstd
# time limit: 300
source "$REPOSITORY/tests/sessions/codex/parts/home.sh"
record compressed
exits 0 sessionfs checkout work $CODEX_HOME
is "$(find work/sessions -type f | wc -l)" "$(find $CODEX_HOME -name 'rollout-*.jsonl*' | wc -l)"
stored=$(rollout chat); name=${stored#"$CODEX_HOME"/}; file=work/sessions/${name%.zst}
lengths $stored >before

cp $file original; sed -i 's/goodbye/a much longer goodbye/' $file
exits 1 sessionfs save work; has ': offsets: ' err
sed 's/goodbye/bye/g' original >$file
exits 1 flock "$CODEX_HOME/thread-writer-locks/$(id chat).lock" sessionfs save work; has ': busy: ' err

# Codex decompresses a rollout to resume it, and then appends.
zstd -q -d --rm $stored
tail -n 1 ${stored%.zst} | jq -c '{timestamp, ordinal: (.ordinal + 1), type: "event_msg", payload: {type: "token_count"}}' >row
cat row >>${stored%.zst}
judge first chat; has goodbye first
exits 0 sessionfs save work; has '^1 file saved' out
sessionfs cat "$(rollout chat)" | cmp - $file
lengths "$(rollout chat)" >after; test "$(wc -l <after)" -gt "$(wc -l <before)"
head -n "$(wc -l <before)" after | cmp - before
judge second chat; has bye second; lacks goodbye second

# Only the path by which a home was named leads from its linked root to its locks.
mv $CODEX_HOME other; mv other/sessions elsewhere; ln -s ../elsewhere other/sessions; rm -rf other/archived_sessions
sessionfs checkout linked other
sed -i 's/bye/by/g' $(find linked/sessions -name "*$(id chat).jsonl")
exits 1 flock "other/thread-writer-locks/$(id chat).lock" env -C / sessionfs save "$PWD/linked"; has ': busy: ' err
