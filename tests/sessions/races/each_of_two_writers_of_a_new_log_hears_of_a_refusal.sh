# needs: fuse python3
source "$PARTS/python.sh"
add_log chat
sessionfs mount $MNT
run_python <<'END'
path, header = LOG.replace("chat", "new"), stored().replace(b"chat", b"new").splitlines(True)[0]
os.mkdir(os.path.dirname(path))
files = [os.open(path, os.O_WRONLY | os.O_CREAT) for _ in "ab"]
os.write(files[0], header); os.fsync(files[0])
os.pwrite(files[1], b'{"half', len(header))
for file in files:
    try: os.close(file); exit("close succeeded")
    except OSError: time.sleep(0.1)
END
has '"half$' $MNT/rejected/*/new/*/0001.jsonl
