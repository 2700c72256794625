# needs: fuse
add_log chat
mkdir outside; echo secret >outside/file; cp $STORED outside/log.jsonl.zstd; tree outside >before
folder=$(dirname $STORED)
ln -s $PWD/outside $ROOT/folder; ln -s ../../../../../outside/file $folder/file
ln -s $PWD/outside/log.jsonl.zstd $folder/session.v3.jsonl.zstd; ln -s $PWD/outside/new $folder/dangling
ln -s $STORED $ROOT/latest.jsonl.zstd; ln -s $MNT/sessions/loop $ROOT/loop; ln -s $PWD/outside/lock $folder/session.lock
sessionfs mount $MNT
is "$(cd $MNT/sessions; find -L . -type f | sort | xargs)" "./$P ./latest.jsonl"
cmp $MNT/sessions/latest.jsonl $LOG
for name in file dangling; do fails cat $(dirname $LOG)/$name; fails cp before $(dirname $LOG)/$name; done
ln -s ../../../mnt/sessions/absent $ROOT/relative; timeout -s KILL 10 rm -f $MNT/sessions/relative
fails ln -s /etc/passwd $MNT/sessions/new
fails sed -i s/answer/reply/ $LOG
cd $(dirname $LOG); mv $folder $folder.moved; ln -s $OLDPWD/outside $folder
if cat file || touch new; then false; fi 2>/dev/null
cd -; tree outside | cmp - before
