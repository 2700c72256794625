# needs: root strace mkfs.ext4 python3
# time limit: 900
DISKS=(disk) CUT=2 WITH_UNDO=1
source "$PARTS/power_cuts.sh"
