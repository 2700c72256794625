cp -a $MNT/sessions backup 2>err; cp -a backup/. restored/sessions 2>>err
source "$PARTS/is_restored.sh"
