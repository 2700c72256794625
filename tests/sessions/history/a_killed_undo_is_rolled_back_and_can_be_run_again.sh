# needs: strace
# time limit: 300
source "$PARTS/two_repairs.sh"
cp -a $ROOT first-root; cp -a $STATE first-state
strace -o calls -e trace=rename sessionfs undo >/dev/null
test "$(grep -c ^rename calls)" -gt 6
for n in $(seq "$(grep -c ^rename calls)"); do
    rm -rf $ROOT $STATE; cp -a first-root $ROOT; cp -a first-state $STATE
    exits 137 strace -o /dev/null -e trace=rename -e inject=rename:signal=KILL:when=$n sessionfs undo
    sessionfs history >/dev/null
    if tree | cmp -s - mended; then sessionfs undo >/dev/null; fi
    tree | cmp - broken; exits 2 sessionfs undo
done
