# needs: fuse
add_log chat
sessionfs mount --pre-save "echo \$\$ >$PWD/hook; exec sleep 1000" --hook-timeout 1000 $MNT; tree >before
sed s/answer/reply/ $LOG >new; sed 1s/chat/other/ new >other; mkdir $MNT/sessions/--tmp--/other
for writer in "sed -i s/answer/reply/ $LOG" "cp new $LOG" "cp other ${LOG/chat/other}"; do
    rm -f hook; $writer & saver=$!
    eventually test -s hook; kill $saver; exits 143 wait $saver
    eventually test ! -e /proc/$(cat hook)
done
is "$(grep -c interrupted $MNT/errors)" 3; rm -f $(dirname $LOG)/sed*; tree | cmp - before
