# needs: fuse perl python3
add_log chat
add_log other
sessionfs mount "$MNT"
cat >writer.py <<'END'
"""Reads the log, lets another edit it, changes its name in the given way, and writes back what it read."""
import ctypes, os, subprocess, sys, threading
LOG, way = os.environ["LOG"], sys.argv[1]
def rename() -> None: ctypes.CDLL(None).prctl(15, b"new) name\n", 0, 0, 0)
def write() -> None:
    with open(LOG, "w") as log: log.write(text)
def in_thread(work) -> None:
    errors = []
    threading.excepthook = lambda failure: errors.append(failure.exc_value)
    thread = threading.Thread(target=work); thread.start(); thread.join()
    if errors: raise errors[0]
text = open(LOG).read().replace("answer 1", "mine")
subprocess.run(["sed", "-i", f"s/answer 2/answer 2 {way}/", LOG], check=True)
if way == "exec":
    open("mine", "w").write(text)
    os.execvp("cp", ["cp", "mine", LOG])
rename()
in_thread(lambda: (rename(), write())) if way == "thread" else write()
END
for way in prctl thread exec; do
    fails python3 writer.py $way
    has 'Stale file handle' err
done
fails perl -e '
    open my $in, "<", $ENV{LOG} or die; my $text = do { local $/; <$in> }; close $in;
    system "sed", "-i", "s/answer 2/answer 2 perl/", $ENV{LOG};
    $0 = "renamed"; $text =~ s/answer 1/mine/;
    open my $out, ">", "$ENV{LOG}.new" or die; print $out $text; close $out;
    rename "$ENV{LOG}.new", $ENV{LOG} or die "$!\n"'
has 'Stale file handle' err
has 'answer 2 perl exec thread prctl' "$LOG"
lacks mine "$LOG"

# A command that shows its progress in its name is still one run.
before=$(cat "$MNT"/sessions/*/*/session.v4.jsonl | sha256sum)
perl -pi -e '$0 = substr $ARGV, -22; s/question 1/asked/' "$MNT"/sessions/*/*/session.v4.jsonl
sessionfs undo
is "$(cat "$MNT"/sessions/*/*/session.v4.jsonl | sha256sum)" "$before"
