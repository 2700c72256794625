# needs: python3
add_log chat turns=200
add_log other
mkdir zips
sessionfs export other -o zips/earlier.zip >out
tree zips >before

# The limit on a file's size stands for a full disk.
with_small_files() { (trap '' XFSZ && ulimit -f 2 && "$@"); }
for zip in zips/new.zip zips/earlier.zip; do
    exits 2 with_small_files sessionfs export chat -o $zip
    has 'write the zip' err
    tree zips | diff before -
done
exits 0 sessionfs export chat -o zips/earlier.zip

tree >before
exits 2 sessionfs export chat -o "$STORED"
has 'no earlier export' err
for zip in "${STORED%/*}/session.v5.jsonl" "$ROOT/--tmp--/report.jsonl"; do
    exits 2 sessionfs export chat -o "$zip"
    has 'would be taken for a log' err
done
tree | diff before -
exits 2 sessionfs export chat -o nowhere/new.zip
exits 2 sessionfs export chat nobody -o zips/new.zip
echo '{}' >other.jsonl
exits 1 sessionfs export other.jsonl -o zips/new.zip
has 'for DSH only' err
is "$(ls -A zips)" earlier.zip

# Someone's own zip is no export, even if an unpacked one lies in it.
python3 -m zipfile -e zips/earlier.zip documents/report
python3 -m zipfile -c documents.zip documents
exits 2 sessionfs export chat -o documents.zip
has 'no earlier export' err
