# needs: fuse python3 zstd
# time limit: 240
mkdir logs
cat >race.py <<'END'
"""Each version of the log describes itself: its rows all carry its number, and count up."""
import errno, json, mmap, multiprocessing, os, subprocess, time
LOG, STORED = os.environ["MNT"] + "/sessions/a.jsonl", os.path.abspath("logs/a.jsonl.zst")
def row(version, n): return b'{"v":%d,"n":%d,"pad":"%s"}\n' % (version, n, b"x" * (version * 37 % 211))
def text(version, rows): return b"".join(row(version, n) for n in range(rows))
def packed(data): return subprocess.run(["zstd", "-q"], input=data, capture_output=True, check=True).stdout
def shape(data): return json.loads(data[:data.index(b"\n")])["v"], data.count(b"\n")
def stored(): return shape(subprocess.check_output(["zstd", "-dc", STORED]))
def check(data): assert data == text(*shape(data)), (len(data), data[:80], data[-80:])
def read_all(file): return b"".join(iter(lambda: os.read(file, 5000), b""))

def by_mmap(file, size):
    with mmap.mmap(file, size, mmap.MAP_SHARED, mmap.PROT_READ) as view: return view[:]
def by_sendfile(file, size):
    out = os.memfd_create("out")
    while os.sendfile(out, file, None, 1 << 20): pass
    data = os.pread(out, 1 << 24, 0); os.close(out)
    return data
def reader(way, done, count):
    while not done.is_set():
        try: file = os.open(LOG, os.O_RDONLY)
        except FileNotFoundError: continue
        size = os.fstat(file).st_size
        data = way(file, size)
        check(data); check(data[:size]); assert size <= len(data) <= os.fstat(file).st_size
        os.close(file); count.value += 1; time.sleep(0.002)
def follower(done, count):
    file = os.open(LOG, os.O_RDONLY); data = read_all(file)
    while not done.is_set():
        more = read_all(file); data += more
        if more: check(data); count.value += 1
        else: time.sleep(0.0005)
    check(data + read_all(file))

def in_place(version, rows, mode):
    with open(LOG, mode, buffering=0) as file:
        data = text(version + 1, rows)
        file.write(data[:999]); time.sleep(0.01); file.write(data[999:]); file.truncate()
def renamed(version, rows):
    with open(LOG + ".new", "wb") as file: file.write(text(version + 1, rows))
    os.rename(LOG + ".new", LOG)
def backed_up(version, rows): os.rename(LOG, LOG + ".bak"); in_place(version, rows, "wb")
def appended(version, rows):
    with open(LOG, "ab", buffering=0) as file: file.write(row(version, rows))
def grown(version, rows):
    for frame in [packed(row(version, rows + n)) for n in range(8)]:
        with open(STORED, "ab", buffering=0) as file: file.write(frame)
        time.sleep(0.003)
def refused(version, rows):
    try: os.truncate(LOG, 500); exit("truncate succeeded")
    except OSError as error: assert error.errno == errno.EBADMSG, error
def edited(version, rows):
    with open("new", "wb") as file: file.write(text(version + 1, rows))
    subprocess.run(["sessionfs", "edit", STORED, "--", "cat", "new"], check=True, capture_output=True)
def undone(*_): subprocess.run(["sessionfs", "undo", STORED], check=True, capture_output=True)

with open(STORED, "wb") as file: file.write(packed(text(1, 300)))
done, count = multiprocessing.Event(), multiprocessing.Value("i")
jobs = [(reader, (way,)) for way in (lambda file, _: read_all(file), by_mmap, by_sendfile)] + [(follower, ())] * 2
others = [multiprocessing.get_context("fork").Process(target=job, args=(*args, done, count)) for job, args in jobs]
for other in others: other.start()
writers = [grown, lambda *now: in_place(*now, "wb"), lambda *now: in_place(*now, "r+b"), renamed, backed_up, appended,
           refused, edited, undone]
try:
    for writer in [grown] * 4 + writers * int(os.environ.get("SESSIONFS_RACE_ROUNDS", 3)):
        writer(*stored())
        assert shape(subprocess.check_output(["cat", LOG])) == stored()
finally: done.set()
for other in others: other.join(); assert other.exitcode == 0
assert count.value > 50
END
sessionfs mount logs $MNT
python3 race.py
