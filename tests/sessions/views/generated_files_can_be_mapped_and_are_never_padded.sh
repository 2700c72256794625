# needs: fuse python3
add_log chat turns=60
sessionfs mount "$MNT"
fails sed -i 5d "$LOG"
cat >files.py <<'END'
import errno, glob, mmap, os, subprocess
MNT, LOG = os.environ["MNT"], os.environ["LOG"]
[TRANSCRIPT], ERRORS = glob.glob(MNT + "/transcripts/*/*.md"), MNT + "/errors"
def mapped(path: str) -> bytes:
    with open(path, "rb") as file: return mmap.mmap(file.fileno(), 0, mmap.MAP_SHARED, mmap.PROT_READ)[:]
def sent(path: str, flags: int = os.O_RDONLY) -> bytes:
    with open(os.memfd_create("out"), "rb") as out, open(os.open(path, flags), "rb") as file:
        while os.sendfile(out.fileno(), file.fileno(), None, 1 << 20): pass
        out.seek(0)
        return out.read()
def edit(script: str) -> None: subprocess.run(["sed", "-i", script, LOG], check=True)
def markdown() -> bytes: return subprocess.check_output(["sessionfs", "show", "--markdown", os.environ["STORED"]])

for script in "s/answer 9/&" + " and more" * 2000 + "/", "s/ and more//g":
    edit(script)
    assert mapped(TRANSCRIPT) == sent(TRANSCRIPT) == markdown()
for path in [ERRORS, *glob.glob(MNT + "/[hr]*/**/0001.jsonl", recursive=True)]:
    assert mapped(path) == sent(path) == open(path, "rb").read() != b"", path

with open(ERRORS, "rb", buffering=0) as errors:
    first = errors.read(1 << 16)
    subprocess.run(["sed", "-i", "1d", LOG])
    assert b": header: " in (second := errors.read(1 << 16))
    assert first + second == mapped(ERRORS) and b"\0" not in second

# Through /proc there is no name to look up again, so the kernel keeps the size of the longer text.
for path, flags, refusal in (LOG, os.O_RDONLY, errno.EINVAL), (LOG, os.O_RDWR, errno.ESTALE), (TRANSCRIPT, os.O_RDONLY, errno.ESTALE):
    open("longer.sed", "w").write("s/answer 9/&" + " and more" * 200_000 + "/")
    edit("--file=longer.sed")
    unopened = os.open(path, os.O_PATH)
    edit("s/ and more//g")
    try: sent(f"/proc/self/fd/{unopened}", flags)
    except OSError as error: assert error.errno == refusal, error
    else: exit(f"{path} was sent with the size of a longer text")
    assert b"\0" not in sent(path)
END
python3 files.py
