# needs: fuse python3
for n in $(seq 10 49); do add_log s$n turns=1; done
sleep 0.1
sessionfs mount $MNT
python3 - <<'END'
import os, time
real, shown = os.environ["ROOT"] + "/--tmp--/", os.environ["MNT"] + "/sessions/--tmp--/"
names = os.listdir(shown)
for name, after in zip(names[::2], names[1::2], strict=True):
    assert os.listdir(shown + name) == ["session.v4.jsonl"]
    # Time to read the next folder, whose change then leaves its mtime as it was.
    time.sleep(0.001)
    before = os.stat(real + after)
    os.mkdir(real + after + "/new")
    os.utime(real + after, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert os.listdir(shown + after) == ["new", "session.v4.jsonl"], after
END
