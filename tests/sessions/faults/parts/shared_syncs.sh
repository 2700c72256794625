# Cuts the power at each round of syncs that the commits of one `save` share, and after it has ended.
source "$PARTS/disks.sh"
work=$PWD/${DISKS[0]}/work
mkdir -p $ROOT; for id in s{0..9}; do add_log $id turns=1; done
sessionfs checkout $work &>/dev/null
sed -i 's/question 1/riddle 1/' $work/sessions/*/*/*.jsonl
mkdir start; cp -a $DSH_HOME $work $XDG_STATE_HOME start
tree >old; sessionfs save $work >/dev/null; tree >new

for ((n = 1, status = 137; status == 137; n++)); do
    echo "at syncfs $n" >step
    rm -rf $DSH_HOME $work $XDG_STATE_HOME; cp -a start/{home,work} ${DISKS[0]}; cp -a start/state ${DISKS[-1]}
    sync -f "${DISKS[@]}"; status=0
    { strace -o /dev/null -e trace=syncfs -e inject=syncfs:signal=KILL:when=$n sessionfs save $work >/dev/null; } 2>/dev/null || status=$?
    cut_power
    tree | grep -v '/\.sessionfs-' >now
    is "$(wc -l <now) $(grep -cvxFf <(cat old new) now || true)" '10 0'
    if [ $status != 137 ]; then is $status 0; cmp new now; fi
    sessionfs history --json >receipts 2>/dev/null
    is "$(wc -l <receipts)" "$(grep -cxFf new now || true)"
    exits 0 sessionfs save $work; tree | cmp - new
    sessionfs undo >/dev/null; tree | cmp - old
done
test $n -gt 4
