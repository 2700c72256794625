# run_python <SCRIPT, in which `while_running(COMMAND, step)` repeats both for two seconds.
run_python() {
    cat >script.py <<'END'
import os, subprocess, time
LOG, FRAMES, STORED = (os.environ[name] for name in ("LOG", "FRAMES", "STORED"))
def while_running(command, step):
    other = subprocess.Popen(["timeout", "2", "sh", "-c", command])
    while other.poll() is None:
        step()
def stored(): return subprocess.check_output(["sessionfs", "cat", STORED])
END
    cat >>script.py
    python3 script.py </dev/null
}
