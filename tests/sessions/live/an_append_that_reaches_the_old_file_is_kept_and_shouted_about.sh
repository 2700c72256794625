# needs: fuse strace
add_log chat
stored_log chat turns=4 from_frame=7 >appended
under strace -f -o /dev/null -e trace=rename -e inject=rename:delay_enter=2s
serve; cp $STORED original
exec 3>>$STORED
sed -i s/answer/reply/ $LOG & saver=$!
eventually test -e $(dirname $STORED)/session.lock; sleep 0.3
cat appended >&3; wait $saver
has 'late-append: ROWS WERE APPENDED' $MNT/errors
cd $STATE/history/$STORED; sha256sum -c SHA256SUMS; cd -
sessionfs undo; cat original appended | cmp - $STORED
