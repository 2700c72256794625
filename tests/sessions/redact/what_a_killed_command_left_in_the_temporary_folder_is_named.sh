source "$PARTS/named.sh"
# The first is what release 0.2.0 left of an interrupted `import --dry-run`.
mkdir $TMPDIR/sessionfs-a1B2c3 $TMPDIR/sessionfs-refused-a1B2c3 $TMPDIR/sessionfs-checkout
cp secrets $TMPDIR/sessionfs-checkout/unrelated
for file in sessionfs-a1B2c3/0 sessionfs-refused-a1B2c3/text.jsonl; do
    cp secrets $TMPDIR/$file
    named $file 'temporary file of sessionfs still holds a secret'
    rm $TMPDIR/$file
done
