//! Readers, listers and writers at once, and handles that outlive what they were opened for.

mod common;

use common::{Log, World, needs};

/// `while_running(COMMAND, step)` repeats both for two seconds.
const PRELUDE: &str = r#"
import os, subprocess, time
LOG, FRAMES, STORED = (os.environ[name] for name in ("LOG", "FRAMES", "STORED"))
def while_running(command, step):
    other = subprocess.Popen(["timeout", "2", "sh", "-c", command])
    while other.poll() is None:
        step()
def stored(): return subprocess.check_output(["sessionfs", "cat", STORED])
"#;

fn python(flags: &str, script: &str, then: &str) {
    let world = World::with(&Log::chat());
    world.write("script.py", format!("{PRELUDE}{script}"));
    world.sh(&format!("sessionfs mount {flags} $MNT; python3 script.py; {then}"));
}

#[test]
fn a_listing_never_disturbs_a_reader() {
    needs!("fuse", "python3");
    let script = r#"
frame = FRAMES + "/000004.jsonl"
text = open(frame, "rb").read()
def read():
    file = os.open(frame, os.O_RDONLY)
    assert os.read(file, 1 << 16) == text
    os.close(file)
while_running("""exec python3 -c 'import os
while True: os.listdir(os.environ["FRAMES"])'""", read)
"#;
    python("--read-only -o default_permissions", script, "");
}

#[test]
fn the_size_of_an_open_log_is_that_of_its_text_whatever_is_saved_meanwhile() {
    needs!("fuse", "python3");
    let script = r#"
def read():
    with open(LOG, "rb", buffering=0) as log:
        assert os.fstat(log.fileno()).st_size == len(log.read())
while_running("while sed -i 's/answer /&!/' $LOG; do :; done", read)
"#;
    python("", script, "");
}

#[test]
fn a_new_log_with_allocated_space_is_stored_or_reported() {
    needs!("fuse", "python3");
    let script = r#"
def begin(name):
    path, text = LOG.replace("chat", name), stored().replace(b"chat", name.encode())
    os.mkdir(os.path.dirname(path))
    file = os.open(path, os.O_WRONLY | os.O_CREAT)
    os.posix_fallocate(file, 0, 1 << 20)
    os.write(file, text)
    return path, text, file
path, text, file = begin("cut")
os.ftruncate(file, len(text)); os.close(file)
path, text, file = begin("again")
os.close(file); open(path, "wb", buffering=0).write(text)
path, text, file = begin("removed")
os.close(file); os.unlink(path)
path, text, file = begin("left")
try: os.fsync(file); exit("fsync succeeded")
except OSError: os.close(file)
"#;
    let then = r#"is "$(cd $ROOT/*; dirname */*.zstd | xargs)" "again chat cut"
        has 'removed/.*: unfinished: ' $MNT/errors; exits 0 sessionfs unmount $MNT; has '2 saves stored, 2 refused' out"#;
    python("", script, then);
}

#[test]
fn a_file_that_was_renamed_twice_goes_on_writing_to_the_log() {
    needs!("fuse", "python3");
    let script = r#"
text = stored()
with open(LOG + ".a", "wb", buffering=0) as file:
    file.write(text)
    os.rename(LOG + ".a", LOG + ".b"); os.rename(LOG + ".b", LOG)
    os.pwrite(file.fileno(), b"ANSWER", text.index(b"answer"))
assert stored() == text.replace(b"answer", b"ANSWER", 1)
"#;
    python("", script, "");
}

#[test]
fn each_of_two_writers_of_a_new_log_hears_of_a_refusal() {
    needs!("fuse", "python3");
    let script = r#"
path, header = LOG.replace("chat", "new"), stored().replace(b"chat", b"new").splitlines(True)[0]
os.mkdir(os.path.dirname(path))
files = [os.open(path, os.O_WRONLY | os.O_CREAT) for _ in "ab"]
os.write(files[0], header); os.fsync(files[0])
os.pwrite(files[1], b'{"half', len(header))
for file in files:
    try: os.close(file); exit("close succeeded")
    except OSError: time.sleep(0.1)
"#;
    python("", script, "has '\"half$' $MNT/rejected/*/new/*/0001.jsonl");
}

#[test]
fn another_process_changes_the_mode_while_a_draft_is_open() {
    needs!("fuse", "python3");
    let script = r#"
text = stored().replace(b"answer", b"reply")
with open(LOG, "wb", buffering=0) as file:
    file.write(text[:100])
    subprocess.run(["chmod", "640", LOG], check=True, close_fds=False)
    file.write(text[100:])
"#;
    python("", script, r#"is "$(stat -c %a $STORED)" 640; has reply $LOG"#);
}

#[test]
fn a_file_is_stale_however_many_logs_its_writer_read_before_writing_it() {
    needs!("fuse", "python3");
    let script = r#"
text = open(LOG, "rb").read()
for number in range(12):
    open(f"{FRAMES}/{number % 7:06}.jsonl").read()
    subprocess.run(["cp", STORED, f"{os.environ['ROOT']}/{number}.jsonl.zst"], check=True)
    open(f"{os.environ['MNT']}/sessions/{number}.jsonl").read()
with open(LOG + ".new", "wb") as file: file.write(text.replace(b"answer", b"mine"))
subprocess.run(["sed", "-i", "s/answer/theirs/", LOG], check=True)
try: os.rename(LOG + ".new", LOG); exit("rename succeeded")
except OSError: pass
"#;
    python("", script, "has theirs $LOG; has ': stale: ' $MNT/errors");
}

#[test]
fn a_signal_to_a_lazily_unmounted_mount_spares_its_successor() {
    needs!("fuse");
    World::with(&Log::chat()).sh(r#"
        serve; exec 7<$LOG
        sessionfs unmount --lazy $MNT; sessionfs mount $MNT 7<&-
        kill $SERVER; wait $SERVER; has answer $LOG
    "#);
}
