# needs: cc flock
add_log chat
cc -shared -fPIC -o nfs.so "$PARTS/readonly_flock.c"; tree >original
nfs() { LD_PRELOAD=$PWD/nfs.so sessionfs "$@"; }
exits 137 nfs edit --pre-save 'kill -KILL $PPID' $STORED -- sed s/answer/reply/
exits 1 nfs edit $STORED -- sed 's/{//'; has 'is kept as' err
nfs edit $STORED -- sed s/answer/reply/
is "$(find $ROOT -name '.*')$(ls $STATE/pending)" ""
exits 1 flock "$(dirname $STORED)/session.lock" env LD_PRELOAD=$PWD/nfs.so sessionfs undo; has busy err
nfs undo; tree | cmp - original
