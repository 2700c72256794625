# needs: fuse
add_log chat
sessionfs mount $MNT
exec 9>$(dirname $STORED)/session.lock; flock 9
before=$(stat -c '%i %y %z' $STORED)
sed -i s/nothing/something/ $LOG $FRAMES/*
is "$(stat -c '%i %y %z' $STORED)" "$before"
is "$(ls -A $(dirname $STORED) | wc -l)" 2
is "$(cat $MNT/errors)" ""
