# needs: root strace mkfs.ext4 python3
# time limit: 900
DISKS=(store other) CUT=1
source "$PARTS/power_cuts.sh"
