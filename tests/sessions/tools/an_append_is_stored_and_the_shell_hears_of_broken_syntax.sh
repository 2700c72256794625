# needs: fuse
add_log chat
sessionfs mount $MNT
row() { echo '{"type":"my/note","ignorable":true,"seq":'$1',"time":1,"data":{}}'; }
cp $STORED before
row 19 >>$LOG
cmp -n $(stat -c %s before) before $STORED
exec 3>>$LOG; row 20 >&3; sed -i s/answer/reply/ $LOG; row 21 >&3; exec 3>&-
is "$(sessionfs cat $STORED | grep -c -e my/note -e reply)" 6

tree >before
append() { echo "$1" >>$LOG; }
fails append '{"type":'; has ':24:[0-9]+: json: ' $MNT/errors
append "$(row 99)"; has ':24:[0-9]+: seq: ' $MNT/errors
row 99 | fails tee -a $LOG
tree | cmp - before
