# needs: fuse
echo plum-Ladder >secrets
add_log chat
sessionfs edit $STORED -- sed 's/question 1/plum-Ladder/'

XDG_CACHE_HOME=$PWD/elsewhere sessionfs mount $MNT
ls -R $MNT/by-name >out; grep -rq plum-Ladder elsewhere
sessionfs unmount $MNT

# Release 0.2.0 kept a file of records for each root, and a folder of checkpoints beside it.
name=0123456789abcdef0123456789abcdef
for catalog in $XDG_CACHE_HOME/sessionfs/catalog $HOME/.cache/sessionfs/catalog; do
    mkdir -p $catalog/$name.checkpoints
    tee $catalog/$name $catalog/$name.checkpoints/{$name,.tmpA1b2C3} <secrets >/dev/null
done

exits 0 sessionfs redact --from secrets
exits 1 grep -r plum-Ladder $XDG_CACHE_HOME $HOME/.cache elsewhere
