# needs: fuse python3
# The kernel tells the mount of the last close later, and on another thread than that of the unlink.
source "$PARTS/python.sh"
add_log chat
sessionfs mount $MNT
run_python <<'END'
path = LOG.replace("chat", "new")
os.mkdir(os.path.dirname(path))
for _ in range(300):
    file = os.open(path, os.O_WRONLY | os.O_CREAT)
    os.posix_fallocate(file, 0, 100)
    os.close(file); os.unlink(path)
END
is "$(ls -A $ROOT/*/new)" ""
