# needs: fuse python3
source "$PARTS/python.sh"
add_log chat
sessionfs mount $MNT
run_python <<'END'
looked_up = os.open(LOG, os.O_PATH)
subprocess.run(["sed", "-i.bak", "s/answer 1/theirs/", LOG], check=True)
text = open(f"/proc/self/fd/{looked_up}", "rb").read()
with open(LOG + ".new", "wb") as file: file.write(text.replace(b"answer 2", b"mine"))
try: os.rename(LOG + ".new", LOG)
except OSError: pass
END
has theirs $LOG
