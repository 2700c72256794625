# needs: root
add_log chat
mkdir layers merged; mount -t tmpfs tmpfs layers; mkdir layers/{lower,upper,work}; cp -a $ROOT/. layers/lower
mount -t overlay -o lowerdir=layers/lower,upperdir=layers/upper,workdir=layers/work,redirect_dir=off overlay merged
trap 'umount merged layers' EXIT
tree merged >original
sessionfs quarantine merged/--tmp--/chat; is "$(ls -A merged/--tmp--)" ""
sessionfs undo merged; tree merged | cmp - original
