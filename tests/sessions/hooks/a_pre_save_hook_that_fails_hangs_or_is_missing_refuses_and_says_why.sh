# needs: fuse
add_log chat
tree >before
refused() {
    sessionfs mount --hook-timeout 1 --pre-save "$1" $MNT
    fails sed -i s/answer/reply/ $LOG; has 'Bad message' err; has ": pre-save: .*$2" $MNT/errors
    is "$(wc -l <$MNT/errors)" 1
    sessionfs unmount $MNT; tree | cmp - before
}
refused 'printf "no\n\033[2Jway"; exit 3' 'exit status: 3.*no\\n\\u\{1b\}\[2Jway'
refused 'sleep 100 & echo $! >sleeper; wait' 'timed out after 1 s'
gone() { ! grep -q '^State:.[^Z]' /proc/$(cat sleeper)/status; }; eventually gone
refused ./no-such-hook 'not found'
