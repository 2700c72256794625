add_log chat; add_log broken poisoned; stored_log new plain >new.jsonl; echo 'question 1' >secrets
for command in 'drop chat last' 'hide chat 1' 'fork chat' 'move chat /usr' 'import new.jsonl' repair 'redact --from secrets'; do
    read -ra words <<<"$command"
    sessionfs "${words[@]}" --dry-run >out || is $? 1
    test ! -e $STATE
done

# Nor does it note anywhere that it was given a state folder.
mkdir elsewhere; outside_cache() { find "$HOME" -path "$XDG_CACHE_HOME" -prune -o -print | sort; }; before=$(outside_cache)
sessionfs hide chat 1 --dry-run --state-dir elsewhere >out
is "$(outside_cache)" "$before"
