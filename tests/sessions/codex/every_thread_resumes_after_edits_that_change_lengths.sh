# needs: codex jq python3 fuse
# time limit: 300
source "$PARTS/home.sh"
record plain
judge before
parent=$(rollout parent); lengths $parent >widths
serve $CODEX_HOME
shown() { echo "$MNT/sessions/${1#"$CODEX_HOME"/}"; }

sed -i 's/first question/1st/' $MNT/sessions/sessions/*/*/*/*.jsonl
has 'Codex still shows the old text' terminal
# As tools do that drop the padding and the blank lines.
jq -c 'select(.payload.type != "reasoning")' "$(shown $parent)" >new; cp new "$(shown $parent)"
jq -c . "$(shown $parent)" | sed 's/1st/first/' >new; cp new "$(shown $parent)"
sed -i 's/an older kind/a much, much older kind/' "$(shown "$(rollout legacy)")"
lengths $parent | cmp - widths
sessionfs check $CODEX_HOME

judge after
sealed=$(zcat -f $STATE/history/$parent/*1.jsonl | jq -r '.payload.encrypted_content // empty')
sed 's/parent: first question/parent: first/; s/first question/1st/; s/an older kind/a much, much older kind/' before |
    grep -vF "$sealed" | diff - after

while sessionfs undo $CODEX_HOME >/dev/null 2>&1; do lengths $parent | cmp - widths; done
is "$(grep -c 'first question' $parent)" 5
