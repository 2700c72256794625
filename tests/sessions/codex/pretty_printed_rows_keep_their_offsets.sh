# needs: jq
source "$PARTS/rollout.sh"
{ header 1; turn 'caf\u00e9 \/'; turn 'count the pears'; } | store_rollout 1
log=$(rollout_path 1)
sessionfs edit $log -- sed '3s/caf/c/; 4d'; cp $log before

sessionfs edit $log -- sed 's/count the pears/count/'; cp $log compact; sessionfs undo $log
sessionfs edit $log -- jq '(.. | strings) |= sub("count the pears"; "count")'; cmp $log compact; sessionfs undo $log

jq . $log | sed 's/count the pears/count all of the pears/' >text
exits 1 sessionfs edit --repair $log --from text; cmp $log before
line=$(grep -n '"ordinal": 6' text | cut -d: -f1); has ":$((line - 2)):1: offsets: " err
