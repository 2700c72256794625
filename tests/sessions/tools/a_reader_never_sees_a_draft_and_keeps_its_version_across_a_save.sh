# needs: fuse python3
add_log chat
sessionfs mount $MNT
python3 - <<'END'
import os, subprocess
path = os.environ["LOG"]
old = open(path, "rb").read()
new = old.replace(b"answer", b"a longer answer")
reader, writer = open(path, "rb", buffering=0), open(path, "wb", buffering=0)
start = reader.read(100)
writer.write(new[:500])
assert os.fstat(writer.fileno()).st_size == 500
assert subprocess.check_output(["stat", "-c%s", path]) == b"%d\n" % len(old)
assert subprocess.check_output(["cat", path]) == old
writer.write(new[500:])
writer.close()
assert subprocess.check_output(["cat", path]) == new
assert os.fstat(reader.fileno()).st_size == len(old) and start + reader.read() == old
END
