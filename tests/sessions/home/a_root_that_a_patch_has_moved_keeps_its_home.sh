# needs: harness jq
source "$PARTS/harness.sh"
source "$PARTS/../../session_edits/parts/export.sh"
rmdir "$ROOT"
ROOT=$PWD/data/logs
# As an editor on Windows saves it, with each of the three folders moved.
sed -e '1s/^/\xef\xbb\xbf/' -e 's/$/\r/' >"$DSH_HOME/cordis.patch.yml" <<EOF
# My settings
- id: session-persistence-jsonl
  config:
    root: "$ROOT" # the large disk
- id: storage-json
  config: {root: !!js dshHomePath('state')}
- id: attachment-local
  config:
    dshHome: !!js "process.env.PICTURES ?? '$PWD/pictures'"
EOF
mkdir work
printf '%s\n' "{\"op\":\"create\",\"id\":\"chat\",\"cwd\":\"$PWD/work\"}" '{"op":"turn","id":"chat","text":"Quinces"}' \
    '{"op":"close","id":"chat"}' | in_home >answers
use chat; test -f "$STORED"
is "$(sessionfs ls --json | jq -r .path)" "$STORED"

exits 0 sessionfs edit "$STORED" -- sed '/"session\/title"/s/"title":"[^"]*"/"title":"Pears"/'
has 'restart DSH' err

mkdir -p export/media; stored_log other plain >export/session.v4.jsonl
with_attachments export/session.v4.jsonl; cp image "export/media/$IMAGE.png"
sessionfs import export
test -f "pictures/attachments/v1/objects/${IMAGE:0:2}/$IMAGE"
printf '%s\n' '{"op":"projections","id":"chat"}' '{"op":"resume","id":"other"}' '{"op":"turn","id":"other","text":"Go on"}' |
    in_home --model deepseek-flash >answers
is "$(head -n 1 answers | jq -r .title)" Pears; has completed answers
