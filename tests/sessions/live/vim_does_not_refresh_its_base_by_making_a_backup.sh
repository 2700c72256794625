# needs: fuse vim
add_log chat
sessionfs mount $MNT
for copy in yes no; do
    # With the mtime as it was, vim notices nothing itself.
    echo "touch -r $LOG time; sed -i 's/answer 2/& $copy/' $LOG; touch -r time $LOG" >meanwhile
    fails vim -Nes -u NONE -c "set backupskip= backupcopy=$copy" -c '%s/answer 1/mine/' -c '!sh meanwhile' -c 'wq!' $LOG
    has "answer 2 $copy" $LOG; lacks mine $LOG
done
is "$(grep -c ': stale: ' $MNT/errors)" 2
