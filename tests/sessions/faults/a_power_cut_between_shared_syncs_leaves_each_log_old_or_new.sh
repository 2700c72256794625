# needs: root strace mkfs.ext4 python3
# time limit: 300
DISKS=(disk) CUT=2
source "$PARTS/shared_syncs.sh"
