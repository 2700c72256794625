# needs: jq
add_log old poisoned
use old
touch -d '2 days ago' "$STORED"
exits 1 sessionfs check
exits 1 sessionfs check --since 3d
exits 0 sessionfs check --strict --since 1d --json
is "$(cat out)" ''
has 'No log has changed' err
mkdir empty
exits 0 sessionfs check --since 1d empty
exits 2 sessionfs check --since 1d ./missing
exits 2 sessionfs check --since yesterday
has 'such as 30d' err

add_log chat
exits 0 sessionfs check --strict --since 10m --json
is "$(jq -r .id out)" chat

# Half an emoji is only a warning until a provider has refused it.
mkdir -p plain/--tmp--/half
stored_log half plain | sed 's/question 2/&\\ud83c/' >plain/--tmp--/half/session.v4.jsonl
exits 0 sessionfs check plain
exits 1 sessionfs check --strict plain
has lone-surrogate out
exits 1 sessionfs check --strict --since 1m --json plain
is "$(jq -r .state out)" sound
