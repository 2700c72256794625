# needs: jq flock zstd
ids() { sessionfs ls --json "$@" | jq -r .id | sort | xargs; }
add_log 0c4a7e10-0000-4000-8000-00000000000a
add_log 0c4a7e10-1111-4000-8000-00000000000b poisoned
add_log chat turns=40

is "$(ids --state broken)" 0c4a7e10-1111-4000-8000-00000000000b
is "$(ids --state sound --state broken)" "$(ids)"
exits 0 sessionfs ls --state stuck
is "$(cat out err)" ''
exits 2 sessionfs ls --state odd
has 'sound, stuck, broken' err
# The short id still names one session, although its near namesake is not listed.
exits 0 sessionfs ls --state broken
is "$(ids "$(cut -d ' ' -f 1 out)")" 0c4a7e10-1111-4000-8000-00000000000b

# The second listing comes from the cache, which does not keep whether a session is open.
is "$(sessionfs ls --json | jq .open | xargs)" 'false false false'
is "$(flock "${STORED%/*}/session.lock" sessionfs ls --json | jq -r 'select(.open) | .id')" chat
is "$(sessionfs ls --json chat | jq .open)" false

# The context is what `hide` counts, and it shrinks while the total stays.
is "$(sessionfs ls --json --sort context | jq -rs '.[0].id')" chat
read -r total before < <(sessionfs ls --json chat | jq -r '"\(.tokens) \(.context_tokens)"')
exits 0 sessionfs hide chat 1-39
read -r same after < <(sessionfs ls --json chat | jq -r '"\(.tokens) \(.context_tokens)"')
has "about $after of $before tokens" out
is "$same" "$total"
exits 0 sessionfs ls chat
has " $after tokens" out

# The release that writes format 0 takes no lock, so only a row that it has just appended shows that it has the log open.
mkdir -p old/--tmp--/old
stored_log old format=0 plain >old/--tmp--/old/session.jsonl
is "$(sessionfs ls --json ./old | jq .open)" false
sleep 0.02
echo "{\"type\":\"plan/mode\",\"seq\":99,\"time\":$(date +%s%3N),\"data\":{}}" >>old/--tmp--/old/session.jsonl
is "$(sessionfs ls --json ./old | jq .open)" true
