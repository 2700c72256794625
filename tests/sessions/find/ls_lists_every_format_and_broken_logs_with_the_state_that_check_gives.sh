# needs: jq zstd
source "$PARTS/logs.sh"
for format in 0 1 2 3 4; do titled v$format "Format $format" format=$format turns=$((5 - format)); done
titled poisoned $'\e[2JTwo\nlines' poisoned
titled stuck 'No system message'
rewrite stuck 'map(select(.type != "system/message")) | to_entries | map(.value + {seq: .key})'
titled child 'A task'; header child '. + {parentSession: "v1", origin: "subagent", delegationDepth: 1}'
titled loop 'Its own parent'; header loop '. + {parentSession: "loop", origin: "subagent", delegationDepth: 1}'
add_log headless from_frame=1
add_log v4 format=3
mkdir $ROOT/--tmp--/empty; touch -d 2020-01-01 $ROOT/--tmp--/empty/session.v4.jsonl.zstd
without_age() { sessionfs ls "$@" | sed -E 's/ +[0-9]+y ago/  AGE/'; }
snapshot ls 0 without_age
snapshot ls_json 0 eval 'sessionfs ls --json v2 | jq "del(.stored_bytes)"'
exits 1 sessionfs check --json
is "$(listed '.path + .state' | tr ' ' '\n' | sort)" "$(jq -r 'select(.superseded_by | not) | .path + .state' out | sort)"
is "$(listed .id --sort size | cut -d ' ' -f 1-2)" 'v0 v1'
is "$(listed .bytes v0)" "$(zstd -dc $ROOT/*/v0/*.zstd | wc -c)"
is "$(listed .format $ROOT/*/v4/session.v3.jsonl.zstd)" 3
is "$(listed .id v1 $ROOT/*/v1)" v1
mkdir none; exits 2 sessionfs ls none; has 'holds no log' err
stored_log flat >$ROOT/--tmp--/flat.jsonl.zstd; exits 0 sessionfs ls; lacks flat out; has 'Left out 1 stray file' err
