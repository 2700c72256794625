# needs: harness jq
# time limit: 400
releases=$(installed 0.1.5rc1 0.2.1rc2)
add_recording --harness "$(head -n 1 <<<"$releases")" --only parent
mkdir moved imported
sessionfs move parent moved >out
cp -a "$ROOT" backup
sessionfs drop parent last >out
sessionfs import backup/*/parent --cwd imported >out
sessionfs check >out
for release in $releases; do
    harness oracle --harness $release --resume --strict "$ROOT" >verdicts
    is "$(jq -s 'map(select(.ok and .listed)) | length' verdicts)" 4
done
