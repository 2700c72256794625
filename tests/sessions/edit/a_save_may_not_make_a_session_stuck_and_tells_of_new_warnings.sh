# needs: fuse
add_log chat
tree >original; sessionfs mount $MNT
exits 1 sessionfs edit $STORED -- sed '/question 2/s/"type":"text"/"type":"hologram"/'; has ': content: ' err
fails sed -i '/question 2/s/"type":"text"/"type":"hologram"/' $LOG; has ': content: ' $MNT/errors
exits 1 sessionfs edit $STORED -- sed 's/question 2/\\ud83d/'; has ': lone-surrogate: ' err
tree | cmp - original

exits 0 sessionfs edit $STORED -- sed 's/question 2//'; has 'warning: line [0-9]+: empty-content' err
exits 0 sessionfs edit $STORED -- sed s/answer/reply/; is "$(cat err)" ""

# A stuck session takes saves, and `--rules json` counts what it let through.
exits 0 sessionfs edit --rules json $STORED -- sed '/question 3/s/"type":"text"/"type":"hologram"/'; has '1 error left' out
exits 0 sessionfs edit $STORED -- sed s/reply/retort/; has '1 error left' out
exits 0 sessionfs edit --rules json $STORED -- sed 6d; lacks ' 0 errors left' out
