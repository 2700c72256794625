# needs: fuse zstd python3
source "$PARTS/saves.sh"
save() {
    python3 -c '
import os, shutil
log = os.environ["F"]; shutil.copyfile(os.environ["NEW"], log + ".new"); os.replace(log + ".new", log)'
}
saves $LOG heard
