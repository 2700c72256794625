# needs: fuse
add_log chat
sessionfs mount $MNT; tree >before
fails sed -i 's/question 2/&\\ud83d/' $LOG; has 'Bad message' err; has 'broken character' $MNT/errors
fails sed -i '/question 2/s/"type":"text"/"type":"hologram"/' $LOG; has 'Bad message' err
tree | cmp - before
