mkdir moved; here=$(realpath moved)
tar -C $REPOSITORY/tests/state/$LAYOUT -c . | tar -C moved -x --transform "s|srv/fixture|${here#/}|"
cd moved; export XDG_STATE_HOME=$here/state
find . -name '*.json' -o -name history.jsonl | xargs sed -i "s|/srv/fixture|$here|g"

sessionfs history --json root >now
is "$(jq -n --slurpfile now now --slurpfile past history.jsonl '[$now, $past] | transpose | all(.[0] + .[1] == .[0])')" true
sessionfs mount root $MNT; log=--tmp--/one-search/session.v4.jsonl
has '^\{"type":"web/brave' $MNT/history/$log/0001.jsonl; lacks step/start $MNT/rejected/$log/0001.jsonl
sessionfs unmount $MNT

for _ in repair edit restore sed; do sessionfs undo root; done
exits 2 sessionfs undo root; tree root | diff original.sha256 -
