# needs: fuse zstd python3
source "$PARTS/saves.sh"
save() {
    python3 -c '
import os
with open(os.environ["F"], "r+") as log:
    text = log.read(); log.seek(0); log.write(text.replace(os.environ["FROM"], os.environ["TO"])); log.truncate()'
}
saves $LOG heard
