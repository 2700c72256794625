echo plum-Ladder-4096 >secrets
add_log chat plain
sed -i 's/question 2/plum-Ladder-4096/' $STORED
# The hook runs once the old version is kept, and kills the command before it can end.
exits 137 sessionfs --state-dir own edit --post-save 'kill -KILL $PPID' $STORED -- sed s/plum-Ladder-4096/gone/
grep -rq plum-Ladder own

exits 0 sessionfs redact --from secrets
exits 1 grep -r plum-Ladder own
