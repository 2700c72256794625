# needs: harness jq
source "$PARTS/helpers.sh"
mkdir work
turn() { echo '{"op":"webTurn","id":"'$1'","content":[{"type":"text","text":"Hello"}]}'; }
id=$(echo '{"op":"webCreate","cwd":"'$PWD'/work"}' | harness home --web $DSH_HOME | jq -r .value)
turn $id | harness home --web $DSH_HOME >out; has completed out
use $id
sessionfs edit $id -- sed '/"request\/header"/s/"provider":"deepseek-official"/"provider":"lost-gateway"/'
{ turn $id; turn $id; } | harness home --web $DSH_HOME >out; has NO_ADAPTER out

is "$(verdict)" 'sound last-turn'
exits 0 sessionfs check; has 'provider .?lost-gateway.? is not available; the history is not at fault' out
follow_advice
turn $id | harness home --web $DSH_HOME >out; has completed out

# The user has chosen a model of a provider that is gone since, with an effort that only it had.
selection='{"type":"model/selection","seq":(.seq + 1),"time":.time,"data":{"provider":"lost","model":"m","reasoningEffort":"medium"}}'
sessionfs cat $id >text; tail -n 1 text | jq -c "$selection" | zstd -q >>$STORED
turn $id | harness home --web $DSH_HOME >out; has NO_ADAPTER out
follow_advice
turn $id | harness home --web $DSH_HOME >out; has completed out
