# needs: jq
add_log chat poisoned
add_log old poisoned format=0
state() { { sessionfs check --json "$1" || true; } | jq -r .state; }
export SESSIONFS_DSH_VERSION=7.0.0-nightly.3+abc SESSIONFS_DSH_EVENT_TYPES=$'turn/start\nturn/end'
is "$(state chat)" broken

# A type in the list counts only in the format that the release writes, because an upgrade still refuses it.
SESSIONFS_DSH_EVENT_TYPES+=$'\nweb/brave-search-request'
is "$(state chat) $(state old)" 'sound broken'
is "$(sessionfs ls --json chat | jq -r .state)" sound
before=$(tree); exits 0 sessionfs repair chat; is "$(tree)" "$before"

# A member that only later releases write is an error for a known release, and is left alone even so.
add_log side plain; use side
sed -i '1s/}$/,"origin":"side"}/' "$STORED"
mkdir -p own/--tmp--; mv "${STORED%/*}" own/--tmp--/
is "$(state own)" sound
export SESSIONFS_DSH_VERSION=0.2.1-rc.2
is "$(state own)" broken
exits 1 sessionfs repair own; has 'newer release' out

# An older release is the default target, and --harness still names another.
export SESSIONFS_DSH_VERSION=0.1.5-rc.1
add_log four
is "$(state four)" broken
exits 0 sessionfs check --harness 0.2.1rc2 four
