# The sed scripts `first` and `second` each put a fault into the text `sound`.
tail first second >&2
for left in first second; do
    sed -f second -f first sound >$STORED
    sessionfs edit $STORED -- sh -c "cat >/dev/null; sed -f $left sound"
done
exits 1 sessionfs edit $STORED -- sh -c 'cat >/dev/null; sed -f second -f first sound'
