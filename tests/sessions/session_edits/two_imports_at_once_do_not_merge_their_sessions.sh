ROOT=first add_log one format=3 turns=2
ROOT=second add_log one

# The hook runs the other import after this one has been planned, and before it is stored.
for order in 'first second' 'second first'; do
    rm -rf "$ROOT/--tmp--"
    exits 1 sessionfs import "${order% *}" --pre-save "sessionfs import '$PWD/${order#* }' >'$PWD/other'"
    has 'a session with this id exists by now.*try again' err
    is "$(find "$ROOT" -name 'session*.zstd' | wc -l)" 1
    exits 0 sessionfs import "${order% *}"; has 'since the root has that id with other rows' out
    exits 0 sessionfs check
done
