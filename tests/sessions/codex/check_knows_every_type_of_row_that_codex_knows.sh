# needs: codex jq python3
source "$PARTS/home.sh"
record plain
log=$(rollout chat)
append() {
    local last; last=$(tail -n 1 $log | jq .ordinal)
    echo "{\"timestamp\":\"2026-01-02T03:04:05Z\",\"ordinal\":$((last + 1)),\"type\":\"$1\",\"payload\":{\"type\":\"token_count\"}}" >>$log
}
# Codex lists the types that it knows when it meets another.
cp $log sound; append bogus; append event_msg
echo hello | harness codex-oracle hold --id "$(id chat)" $CODEX_HOME >out
# shellcheck disable=SC2016 # The backticks are text.
sed -n 's/.*unknown variant `bogus`, expected one of //p' $CODEX_HOME/stderr.log | sort -u | tr -d '`,' | xargs -n 1 >types
has retained_context types
sessionfs check $log >out; has 'only a newer release' out

cp sound $log
while read -r type; do append $type; done <types
sessionfs check $log >out; has '0 errors, 0 warnings' out
