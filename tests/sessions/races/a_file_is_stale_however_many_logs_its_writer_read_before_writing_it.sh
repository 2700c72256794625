# needs: fuse python3
source "$PARTS/python.sh"
add_log chat
sessionfs mount $MNT
run_python <<'END'
text = open(LOG, "rb").read()
for number in range(12):
    open(f"{FRAMES}/{number % 7:06}.jsonl").read()
    subprocess.run(["cp", STORED, f"{os.environ['ROOT']}/{number}.jsonl.zst"], check=True)
    open(f"{os.environ['MNT']}/sessions/{number}.jsonl").read()
with open(LOG + ".new", "wb") as file: file.write(text.replace(b"answer", b"mine"))
subprocess.run(["sed", "-i", "s/answer/theirs/", LOG], check=True)
try: os.rename(LOG + ".new", LOG); exit("rename succeeded")
except OSError: pass
END
has theirs $LOG; has ': stale: ' $MNT/errors
