# needs: fuse zstd python3
source "$PARTS/saves.sh"
save() {
    python3 -c '
import os
with open(os.environ["F"]) as log: text = log.read()
with open(os.environ["F"], "w") as log: log.write(text.replace(os.environ["FROM"], os.environ["TO"]))'
}
saves $LOG heard
