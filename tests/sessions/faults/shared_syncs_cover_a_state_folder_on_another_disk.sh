# needs: root strace mkfs.ext4 python3
# time limit: 300
DISKS=(disk other) CUT=1
source "$PARTS/shared_syncs.sh"
