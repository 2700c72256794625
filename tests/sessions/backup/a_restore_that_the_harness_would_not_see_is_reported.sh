# needs: fuse rsync
add_log chat
add_log other
sessionfs mount $MNT; rsync -a $MNT/sessions/ backup; rm -r $ROOT/--tmp--
mkdir -p $MNT/sessions/home/ana/dsh; rsync -a backup/ $MNT/sessions/home/ana/dsh/sessions
has ": misplaced: .*nested in .*sessionfs repair $ROOT" $MNT/errors; sessionfs unmount $MNT
sessionfs repair $ROOT; test -f $STORED

rm -r $ROOT; sessionfs mount $DSH_HOME $MNT; rsync -a backup/ $MNT/sessions
has ": misplaced: .*beside .*sessionfs repair $DSH_HOME" $MNT/errors; sessionfs unmount $MNT
sessionfs repair $DSH_HOME; test -f $STORED

rm -r $ROOT/--tmp--; sessionfs mount $MNT; rsync -a backup/ $MNT/sessions; is "$(cat $MNT/errors)" ""
