# needs: fuse
echo plum-Ladder-4096 >secrets
leak() {
    sed -i "s/answer $1/plum-Ladder-4096/" $LOG; sed -i 's/plum-Ladder-4096/hidden/' $LOG
    ls -R $MNT/by-name >/dev/null
}
texts() { find "$@" -type f ! -empty -exec zstd -dcf {} + >texts; }
add_log chat

# As under systemd, which does not have the shell's variables.
env -u XDG_STATE_HOME -u XDG_CACHE_HOME sessionfs mount $MNT; leak 1; sessionfs unmount $MNT
sessionfs mount --state-dir ended $MNT; leak 2; sessionfs unmount $MNT
HOME=$PWD/elsewhere sessionfs mount --state-dir running $MNT; leak 3
for state in $HOME/.local/state/sessionfs ended running; do texts $state; has plum-Ladder texts; done

exits 0 sessionfs redact --from secrets
texts $HOME ended running; lacks plum-Ladder texts
test ! -e $HOME/.cache/sessionfs/catalog
sessionfs undo $LOG; has REDACTED $LOG
sessionfs unmount $MNT

# One that only a command has used is met on the way, and its hashes stay true.
for script in 's/question 2/plum-Ladder-4096/' 's/plum-Ladder-4096/gone/'; do
    sessionfs --state-dir $HOME/own edit $STORED -- sed "$script"
done
exits 0 sessionfs redact --from secrets $HOME
texts $HOME; lacks plum-Ladder texts
sessionfs --state-dir $HOME/own undo; sessionfs cat $STORED >text; lacks 'plum|gone' text
