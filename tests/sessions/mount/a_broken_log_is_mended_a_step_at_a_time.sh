# needs: fuse
add_log chat poisoned
serve
sed -i '9s/{/{"ignorable":true,/' $LOG; has '1 row changed in 1 frame, 1 error left' terminal
sed -i 's/answer 3/reply 3/' $LOG
sed -i "$MEND" $LOG; has '0 errors left' terminal
fails sed -i 's/"ignorable":true,//' $LOG
