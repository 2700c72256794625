# needs: fuse python3
add_log chat turns=2000
RUST_LOG=fuser=debug serve
served() { awk '/ READ / { sub(/.* size /, ""); bytes += $1 } END { print bytes }' terminal; }
cat $LOG >text; size=$(stat -c %s text); test $(served) -ge $size
cmp text $LOG; test $(served) -lt $((size + size / 4))
python3 - <<'END'
import mmap, os
path = os.environ["LOG"]
with open(path, "rb") as reader, open(path, "r+b", buffering=0) as writer:
    assert os.fstat(reader.fileno()).st_ino == os.fstat(writer.fileno()).st_ino == os.stat(path).st_ino
    view = mmap.mmap(reader.fileno(), 0, mmap.MAP_SHARED, mmap.PROT_READ)
    writer.seek(view.find(b"answer")); writer.write(b"ANSWER"); writer.close()
    assert view[:] == open("text", "rb").read() and b"ANSWER" in open(path, "rb").read()
END
