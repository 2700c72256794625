# needs: fuse strace
add_log chat
sleep 0.1
under strace -f -o calls -e trace=openat,open
serve; sessionfs unmount $MNT; wait $SERVER; lacks 'tmp--' calls
serve; ls -R $MNT/sessions >names; sessionfs unmount $MNT; wait $SERVER; lacks 'open.*jsonl.zstd' calls
serve; ls -l $LOG >first; sessionfs unmount $MNT; wait $SERVER; has 'jsonl.zstd' calls
serve; ls -l $LOG | cmp - first; sessionfs unmount $MNT; wait $SERVER; lacks 'jsonl.zstd' calls
is "$(stat -c %a cache/sessionfs)" 700
