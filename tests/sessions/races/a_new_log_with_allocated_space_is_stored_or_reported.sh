# needs: fuse python3
source "$PARTS/python.sh"
add_log chat
sessionfs mount $MNT
run_python <<'END'
def begin(name):
    path, text = LOG.replace("chat", name), stored().replace(b"chat", name.encode())
    os.mkdir(os.path.dirname(path))
    file = os.open(path, os.O_WRONLY | os.O_CREAT)
    os.posix_fallocate(file, 0, 1 << 20)
    os.write(file, text)
    return path, text, file
path, text, file = begin("cut")
os.ftruncate(file, len(text)); os.close(file)
path, text, file = begin("again")
os.close(file); open(path, "wb", buffering=0).write(text)
path, text, file = begin("removed")
os.close(file); os.unlink(path)
path, text, file = begin("left")
try: os.fsync(file); exit("fsync succeeded")
except OSError: os.close(file)
END
is "$(cd $ROOT/*; dirname */*.zstd | xargs)" "again chat cut"
has 'removed/.*: unfinished: ' $MNT/errors; exits 0 sessionfs unmount $MNT; has '2 saves stored, 2 refused' out
