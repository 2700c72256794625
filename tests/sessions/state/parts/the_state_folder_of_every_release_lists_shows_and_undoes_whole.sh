mkdir moved; here=$(realpath moved)
tar -C $REPOSITORY/tests/state/$FIXTURE -c . | tar -C moved -x --transform "s|srv/fixture|${here#/}|"
cd moved; export XDG_STATE_HOME=$here/state
find . -name '*.json' -o -name history.jsonl | xargs sed -i "s|/srv/fixture|$here|g"
store=$here/root root=$here/root
if [ -d dsh ]; then export DSH_HOME=$here/dsh; store=$DSH_HOME root=$DSH_HOME/sessions; fi

# Each receipt is listed in its place, with every field that its release printed.
sessionfs history --json $store >now
is "$(wc -l <now)" "$(wc -l <history.jsonl)"
is "$(jq -n --slurpfile now now --slurpfile past history.jsonl '[$now, $past] | transpose | all(.[0] + .[1] == .[0])')" true

# The mount shows each kept version and each refused text.
sessionfs mount $root $MNT
for view in history rejected; do
    find state/sessionfs/$view$root -name '[0-9]*.jsonl*' -printf '%P\n' >files; test -s files
    while read -r file; do
        shown=${file/.jsonl.zstd\//.jsonl/}
        zstd -dcf state/sessionfs/$view$root/$file | cmp - $MNT/$view/${shown%.zstd}
    done <files
done
sessionfs unmount $MNT

runs=$(jq -s 'map(select(.action != "undo" and (.undone | not)).run) | unique | length' history.jsonl)
for _ in $(seq $runs); do sessionfs undo $root; done
exits 2 sessionfs undo $root; tree $store | diff original.sha256 -
