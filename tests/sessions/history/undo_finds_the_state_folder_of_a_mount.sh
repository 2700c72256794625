# needs: fuse
add_log chat
tree >original
# As under systemd, which does not have the shell's variable, and with a folder of the mount's own.
env -u XDG_STATE_HOME sessionfs mount $MNT; sed -i s/answer/one/ $LOG; sessionfs unmount $MNT; tree >one
sessionfs edit $STORED -- sed s/one/two/; tree >two
sessionfs mount --state-dir own $MNT; sed -i s/two/three/ $LOG; sessionfs unmount $MNT; tree >three
mkdir visitor; HOME=$PWD/visitor sessionfs mount --state-dir running $MNT; sed -i s/three/four/ $LOG

is "$(sessionfs history --json | wc -l)" 4
is "$(sessionfs history --json --state-dir own | wc -l)" 1
for state in three two one original; do sessionfs undo; tree | cmp - $state; done
