# needs: python3 zstd
plant() { PYTHONPATH=$REPOSITORY/scripts python3 -B "$PARTS/plant.py" "$@"; }
plant write "$DSH_HOME"

# The search finds the words in an export that is not anonymized.
sessionfs export "$ROOT" -o whole.zip >out 2>err
fails plant search whole.zip

exits 0 sessionfs export "$ROOT" --anonymize -o report.zip
has 'anonymized copy of 15 sessions and [1-9][0-9] attachments' out
has 'unknown event types: .*acme/note' out
python3 -m zipfile -e report.zip report
for log in report/sessions/*/*/*; do sessionfs cat "$log" 2>err || has damaged err; done >text
(($(wc -l <text) > 1500))
plant search report.zip text out
