add_log chat
project=$(dirname "${STORED%/*}")
mv "$project" saved
project=${project##*/}
misplaced() {
    exits 1 sessionfs check --json "$@"
    is "$(jq -r 'select(.id == "chat") | .state + " " + .problems[0].rule' out)" 'broken misplaced'
}

mkdir -p "$ROOT/home/ann/dsh/sessions"
cp -a saved "$ROOT/home/ann/dsh/sessions/$project"
misplaced
misplaced "$DSH_HOME"
add_log other
misplaced
rm -r "${ROOT:?}/home"

cp -a saved "$DSH_HOME/$project"
misplaced
misplaced "$DSH_HOME"
rm -r "$ROOT"
misplaced
misplaced "$DSH_HOME"

# A folder of several people's stores is not that.
for user in ann bob; do
    mkdir -p "sessions/$user/sessions"
    cp -a saved "sessions/$user/sessions/$project"
done
exits 0 sessionfs check sessions
