# needs: fuse python3
source "$PARTS/python.sh"
add_log chat
sessionfs mount --read-only -o default_permissions $MNT
run_python <<'END'
frame = FRAMES + "/000004.jsonl"
text = open(frame, "rb").read()
def read():
    file = os.open(frame, os.O_RDONLY)
    assert os.read(file, 1 << 16) == text
    os.close(file)
while_running("""exec python3 -c 'import os
while True: os.listdir(os.environ["FRAMES"])'""", read)
END
