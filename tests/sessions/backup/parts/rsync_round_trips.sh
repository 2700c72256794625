rsync -aHAX $MNT/sessions/ backup 2>err; rsync -a backup/ restored/sessions 2>>err
source "$PARTS/is_restored.sh"
ls -liR --full-time $MNT/sessions >first; sessionfs unmount $MNT; rm -r cache; sessionfs mount $MNT
ls -liR --full-time $MNT/sessions | cmp - first
is "$(rsync -ai $MNT/sessions/ backup)" ""
