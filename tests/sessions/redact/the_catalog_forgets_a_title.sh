add_log chat
sessionfs edit $STORED -- sed 's/question 1/plum-Ladder/'
sessionfs ls >out; has plum-Ladder out
grep -rq plum-Ladder $XDG_CACHE_HOME
echo plum-Ladder >secrets
exits 0 sessionfs redact --from secrets
exits 1 grep -r plum-Ladder $XDG_CACHE_HOME $STATE
