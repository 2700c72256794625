# needs: codex jq python3
# time limit: 200
source "$PARTS/home.sh"
record plain
judge before parent fork reverted
parent=$(rollout parent); lengths $parent >widths
zstd -q --rm "$(rollout reverted)"
sessionfs edit $parent -- sed 's/parent:/mother:/'
sessionfs undo $parent

printf '%s\n' 'first question' second >secrets
exits 1 sessionfs redact --from secrets "$(rollout fork)"; has "$parent: this log was not named" err
cp $parent $parent.bak
exits 1 sessionfs redact --from secrets $CODEX_HOME/sessions
lacks second $parent.bak; lengths $parent.bak | cmp - widths; rm $parent.bak
has 'thread_history_1.sqlite: this database still holds' err; has 'state_5.sqlite: this database still holds' err
lacks 'NOT redacted' err
for file in $parent $STATE/history/$parent/*.jsonl; do lengths $file | cmp - widths; done
judge after parent fork reverted
sed 's/first question/[REDACTED]/; s/second/******/' before | diff - after
has 'first question' verdicts

# The way out that it names.
exits 1 sessionfs redact --from secrets $CODEX_HOME
sed -n 's/: this \(database\|file of DSH or Codex\) still holds.*//p' err | while read -r file; do rm "$file"*; done
exits 1 sessionfs redact --from secrets $CODEX_HOME; has 'line 1 .* gone already' err
judge after parent fork reverted; lacks 'first question' verdicts
