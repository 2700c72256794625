# needs: fuse python3
source "$PARTS/python.sh"
add_log chat
sessionfs mount $MNT
run_python <<'END'
def read():
    with open(LOG, "rb", buffering=0) as log:
        assert os.fstat(log.fileno()).st_size == len(log.read())
while_running("while sed -i 's/answer /&!/' $LOG; do :; done", read)
END
