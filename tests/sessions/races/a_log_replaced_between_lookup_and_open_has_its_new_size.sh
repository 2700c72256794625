# needs: fuse python3 zstd
mkdir logs
cat >race.py <<'END'
"""`sendfile` never asks for the size again, so it shows the one that the kernel had at `open`."""
import multiprocessing, os, subprocess, time
LOG, STORED = os.environ["MNT"] + "/sessions/a.jsonl", "logs/a.jsonl.zst"
TEXTS = [b'{"rows":%d}\n' % rows * rows for rows in (900, 3000, 20000)]
PACKED = [subprocess.run(["zstd", "-q"], input=text, capture_output=True, check=True).stdout for text in TEXTS]
def replace(version):
    with open("new", "wb") as file: file.write(PACKED[version])
    os.rename("new", STORED)
def send(path):
    with open(os.memfd_create("out"), "rb") as out:
        file = os.open(path, os.O_RDONLY)
        while os.sendfile(out.fileno(), file, None, 1 << 20): pass
        os.close(file); out.seek(0)
        return out.read()
def read(path):
    file = os.open(path, os.O_RDONLY)
    data = b"".join(iter(lambda: os.read(file, 5000), b"")); os.close(file)
    return data

# O_PATH looks the name up and opens nothing. Through /proc there is then no name to look up again.
for old, new, way in [(0, 1, send), (2, 0, read)]:
    replace(old); name = os.open(LOG, os.O_PATH); replace(new)
    data = way(f"/proc/self/fd/{name}"); os.close(name)
    assert data == TEXTS[new], (old, new, len(data))

def reader(done):
    while not done.is_set():
        name = os.open(LOG, os.O_PATH); time.sleep(0.001)
        for data in read(f"/proc/self/fd/{name}"), send(LOG): assert data in TEXTS, (len(data), data[:20], data[-20:])
        os.close(name)
done = multiprocessing.Event()
readers = [multiprocessing.get_context("fork").Process(target=reader, args=(done,)) for _ in range(4)]
for other in readers: other.start()
for turn in range(int(os.environ.get("SESSIONFS_RACE_ROUNDS", 3)) * 200): replace(turn % 3); time.sleep(0.003)
done.set()
for other in readers: other.join(); assert other.exitcode == 0
END
sessionfs mount logs $MNT
python3 race.py
