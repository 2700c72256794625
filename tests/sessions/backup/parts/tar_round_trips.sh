tar -C $MNT --xattrs -cf backup.tar sessions 2>err; tar -C restored -xf backup.tar 2>>err
source "$PARTS/is_restored.sh"
