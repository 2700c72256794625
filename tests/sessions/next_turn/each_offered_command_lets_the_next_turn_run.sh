# needs: harness jq
source "$PARTS/helpers.sh"
for id in preset effort queued gone; do add_log $id plain; done

use preset
append permission/preset '{"preset":"auto"}'; append sandbox/mode '{"mode":"danger-full-access"}'
use effort
append turn/start '{"turn":4}'
append request/header '{"reason":"initial","header":{"config":{"provider":"deepseek-official","model":"deepseek-v4-flash","reasoningEffort":"medium"}}}'
append turn/end '{"turn":4,"reason":{"kind":"completed"}}'
use queued
append agent/inbox/spliced '{"target":"next-turn","start":0,"inserted":[{"id":"q","role":"user","content":[{"type":"text","text":"Forget the pears"}],"source":{"kind":"user"}}]}'
use gone
sed -i "1s|/tmp|$PWD/work|" $STORED; project=$ROOT/-$(tr / - <<<$PWD/work)--
mkdir $project; mv $ROOT/--tmp--/gone $project; use gone

is "$(verdict | sort | xargs)" 'sound preset sound queued-prompt sound reasoning-effort stuck cwd'
exits 1 harness oracle --resume --sent $ROOT
is "$(jq -r 'select(.ok | not) | .id' out | sort | xargs)" 'effort gone preset'; has 'Forget the pears' out

fail_turn UNKNOWN "working-directory: directory does not exist: $PWD/work"
is "$(verdict $STORED)" 'stuck cwd'
is "$(verdict --harness 0.1.5rc1 $STORED)" 'broken last-turn newer-format'

choose 'mkdir'; choose 'sessionfs .*workspace-write'; choose '.*"high"'; choose '.*inserted.:\[\]'
is "$(verdict | sort | xargs)" 'sound sound sound sound last-turn'
has '"mode":"workspace-write"' $ROOT/*/preset/session.v4.jsonl
exits 0 harness oracle --resume --sent $ROOT; lacks 'Forget the pears' out
