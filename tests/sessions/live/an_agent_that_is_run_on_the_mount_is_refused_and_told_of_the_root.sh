# needs: fuse harness flock
add_log chat
sessionfs mount $MNT; tree >before
fails flock -n $(dirname $LOG)/session.lock true; has 'No locks available' err
has "agent-on-mount: .* $ROOT\$" $MNT/errors
mkdir empty; sessionfs mount empty mnt2
fails harness record --rate 0 --cwd $PWD/work --only chat mnt2/sessions; has ': agent-on-mount: ' mnt2/errors
is "$(tree empty)" ""; tree | cmp - before
