# needs: fuse
add_log chat turns=16
sessionfs mount $MNT; sessionfs mount mnt2
for round in a b c; do
    for n in $(seq 16); do
        log=$LOG; [ $round != c ] || [ $((n % 2)) = 0 ] || log=mnt2/sessions/$P
        (sed -i -E "s/(answer $n)([ \"])/\1 $round$n\2/" $log 2>complaint-$round$n && echo $round$n >>won-$round) &
    done
    wait
    is "$(grep -Eo " ${round}[0-9]+" $LOG | sort | xargs)" "$(sort won-$round | xargs)"
done
exits 1 grep -v 'Stale file handle' complaint-*
