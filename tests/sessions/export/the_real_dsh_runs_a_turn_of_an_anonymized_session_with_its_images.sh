# needs: harness jq python3
# time limit: 300
mkdir work
png=$(python3 "$PARTS/../../views/parts/png.py")
in_web() { harness home --web --model deepseek-flash "$DSH_HOME" | jq -r .value; }
id=$(echo "{\"op\":\"webCreate\",\"cwd\":\"$PWD/work\"}" | in_web)
jq -nc --arg id "$id" --arg png "$png" \
    '{op: "webTurn", $id, content: [{type: "text", text: "Look"}, {type: "image", mediaType: "image/png", data: $png}]}' | in_web >answer
has completed answer

exits 0 sessionfs export --anonymize "$id" -o report.zip
has 'the copy is sound, like the original' out
python3 -m zipfile -e report.zip report
exits 0 sessionfs check report
has '1 healthy.* 0 warnings' out
harness oracle --resume --strict --sent --model deepseek-flash report/sessions >verdicts
is "$(jq '[.sent | .. | objects | select(.type? | tostring | startswith("image"))] | length' verdicts)" 1
lacks '"Look"' verdicts
