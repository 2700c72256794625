# needs: fuse
add_log chat
serve; mkdir -p $MNT/sessions/--tmp--/new $MNT/sessions/--usr--/chat; new=$MNT/sessions/--tmp--/new/session.v4.jsonl
refused() { sed "$1" $LOG >text; fails cp text $2; tail -n 1 $MNT/errors >last; has ":1:[0-9]+: $3: " last; test ! -e $2; }
refused 1d $new header
refused '' $new header-path
refused '1s/tmp/usr/' $MNT/sessions/--usr--/chat/session.v4.jsonl duplicate-id
is "$(find $ROOT -type f)" $STORED
sed '1s/chat/new/; 3d; 5s/{//; 7i#sessionfs damaged: zeros' $LOG >text; cp text $new
cmp text $new; has 'warning: the text has 1 damage marker' terminal
