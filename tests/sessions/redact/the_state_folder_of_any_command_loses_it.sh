# needs: zstd
echo plum-Ladder-4096 >secrets
add_log chat; sessionfs edit $STORED -- sed 's/answer 2/plum-Ladder-4096/'
sessionfs edit --state-dir by-flag $STORED -- sed 's/question 1/riddle 1/'
XDG_STATE_HOME=$PWD/by-variable sessionfs drop chat 3
sessionfs edit --state-dir deleted $STORED -- sed 's/question 2/riddle 2/'; rm -r deleted
texts() { find "$@" -type f ! -empty -exec zstd -dcf {} + >texts; }
for state in by-flag by-variable; do texts $state; has plum-Ladder texts; done

exits 0 sessionfs redact --from secrets
texts by-flag by-variable; lacks plum-Ladder texts; test ! -e deleted

# No other command looks into a folder that it was not given.
sessionfs history --json >out; lacks riddle out
