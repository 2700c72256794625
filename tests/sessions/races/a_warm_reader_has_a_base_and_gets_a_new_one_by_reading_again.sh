# needs: fuse python3
source "$PARTS/python.sh"
add_log chat
sessionfs mount $MNT
cat $LOG >/dev/null; sed 's/answer 1/mine/' <$LOG >$LOG.new
sed -i 's/answer 2/theirs/' $LOG
fails mv $LOG.new $LOG; has 'Stale file handle' err
run_python <<'END'
def read_exactly():
    subprocess.run(["cat", LOG], stdout=subprocess.DEVNULL, check=True)
    with open(LOG, "rb", buffering=0) as log: return log.read(os.fstat(log.fileno()).st_size)
def save(text):
    with open(LOG, "wb", buffering=0) as log: log.write(text.replace(b"answer 1", b"mine"))
text = read_exactly()
subprocess.run(["sed", "-i", "s/answer 3/others/", LOG], check=True)
open(LOG).close()
try: save(text); exit("a stale save succeeded")
except OSError: save(read_exactly())
END
is "$(grep -Eo 'mine|theirs|others' $LOG | uniq | xargs)" "mine theirs others"
