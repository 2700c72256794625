# needs: flock jq
source "$PARTS/two_repairs.sh"
sessionfs history --json >receipts
unchanged() { tree | cmp - mended; sessionfs history --json | cmp - receipts; }

for id in a-moved b chat; do
    exits 1 flock $ROOT/--tmp--/$id/session.lock sessionfs undo; has busy err; unchanged
done
mkdir -p $ROOT/--elsewhere--/a-moved
exits 1 sessionfs undo; has 'in the way' err; unchanged
rmdir $ROOT/--elsewhere--/a-moved

# What no check can foresee: a hook refuses the second log.
exits 1 sessionfs undo --pre-save 'mkdir once' --post-save 'touch told'; unchanged; is "$(cat out)" ""; test ! -e told
sessionfs undo; tree | cmp - broken
