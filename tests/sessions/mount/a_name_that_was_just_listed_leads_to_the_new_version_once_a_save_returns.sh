# needs: fuse python3
add_log chat
sessionfs mount $MNT
python3 - <<'END'
import os, time
path = os.environ["LOG"]
for _ in range(10):
    time.sleep(0.03)
    new = open(path, "rb").read().replace(b"answer", b"answer!")
    os.listdir(os.path.dirname(path))
    with open(path, "rb") as old_reader:
        with open(path, "wb") as writer:
            writer.write(new)
        assert os.stat(path).st_size == len(new) and open(path, "rb").read() == new
END
