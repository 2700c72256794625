# needs: fuse
echo plum-Ladder >secrets
add_log chat; add_log other
sessionfs edit $STORED -- sed 's/question 1/plum-Ladder/'
# This mount shows only the other session, but it holds the records of the whole root in memory.
sessionfs ls >out; has plum-Ladder out
sessionfs mount $ROOT/--tmp--/other $MNT
ls -R $MNT/by-name >out

exits 0 sessionfs redact --from secrets
sessionfs edit other -- sed 's/question 1/quince/'
lists_the_change() { ls -R $MNT/by-name >out && has quince out; }
eventually lists_the_change
grep -rq quince $XDG_CACHE_HOME
exits 1 grep -r plum-Ladder $XDG_CACHE_HOME
sessionfs unmount $MNT
