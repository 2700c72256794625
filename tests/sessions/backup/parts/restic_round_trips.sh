export RESTIC_REPOSITORY=$PWD/repository RESTIC_PASSWORD=test
restic -q init
(cd $MNT/sessions; restic -q backup .) 2>err
restic -q restore latest --target restored/sessions 2>>err
source "$PARTS/is_restored.sh"
sessionfs unmount $MNT; sessionfs mount $MNT
(cd $MNT/sessions; restic backup .) >out; has 'Files: +0 new, +0 changed, +5 unmodified' out
