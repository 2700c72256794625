# needs: fuse python3 zstd
mkdir logs
cat >walk.py <<'END'
import base64, os, random, subprocess
random.seed(1)
def row(size): return b'{"pad":"%s"}\n' % base64.b64encode(random.randbytes(size))[:size - 11]
def packed(*frames): return b"".join(subprocess.check_output(["zstd", "-q"], input=frame) for frame in frames)
def store(name, frames, mode="wb"):
    with open(f"logs/{name}.jsonl.zst", mode) as file: file.write(packed(*frames))
    texts[name] = (texts[name] if mode == "ab" else b"") + b"".join(frames)
def read(name):
    with open(f"{os.environ['MNT']}/sessions/{name}.jsonl", "rb") as file:
        assert (os.fstat(file.fileno()).st_size, file.read()) == (len(texts[name]), texts[name]), name
def requests(): return open("terminal").read().count(" READ ")

texts = {}
for n in range(8): store(f"first{n}", [row(50)])
# Around a page, in several chunks, and too long to be handed over.
sizes = {"a": [4095], "b": [4096], "c": [4097], "d": [50_001] * 16, "e": [50_001] * 22}
for name, frames in sizes.items(): store(name, [row(size) for size in frames])
for n in range(8): read(f"first{n}")
before = requests()
for name in "abcd": read(name)
assert requests() == before
read("e")
assert requests() > before
for name in sizes:
    store(name, [row(100)], "ab"); read(name)
    store(name, [row(size) for size in sizes[name]]); read(name)
END
RUST_LOG=fuser=debug serve logs
python3 walk.py
