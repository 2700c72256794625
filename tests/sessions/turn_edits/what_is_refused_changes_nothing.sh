# needs: flock
add_log chat
before=$(tree)
for command in hide drop fork; do
    exits 1 sessionfs $command chat 2-4
    has 'no turn 4: its last is turn 3.*show --turns' err
    exits 2 sessionfs $command chat 3-2
    exits 0 sessionfs $command chat 2 --dry-run
    cat out err >both
    has "would $command turn 2" both
done
exits 1 sessionfs hide chat 1-
exits 1 sessionfs drop chat 1,2-last
has 'nothing-left.*sessionfs quarantine' err
exits 2 sessionfs hide chat
exits 2 sessionfs trim chat --over 1

each=('hide chat 1' 'drop chat 1' 'trim chat' 'fork chat' 'move chat /srv')
for command in "${each[@]}"; do
    read -ra words <<<"$command"
    if [ "${words[0]}" = fork ]; then continue; fi
    exits 1 flock "${STORED%/*}/session.lock" sessionfs "${words[@]}"
    has ': busy: ' err
    exits 1 flock "${STORED%/*}/session.lock" sessionfs "${words[@]}" --dry-run
done
exits 1 sessionfs drop chat 1 --pre-save false
is "$(tree)" "$before"

echo '{"note":1}' >other.jsonl
for command in "${each[@]}"; do
    read -ra words <<<"${command/chat/other.jsonl}"
    exits 1 sessionfs "${words[@]}"
    has 'is for DSH only' err
done

sessionfs edit --rules json chat -- sed 9d >out
before=$(tree)
exits 1 sessionfs drop chat 3
has ':9:1: needs-repair: .*sessionfs repair' err
is "$(tree)" "$before"
