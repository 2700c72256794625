# needs: fuse harness jq rsync restic
# time limit: 300
mkdir work
png=$(python3 "$PARTS/png.py")
in_web() { harness home --web --model deepseek-flash "$DSH_HOME" | jq -r .value; }
id=$(echo "{\"op\":\"webCreate\",\"cwd\":\"$PWD/work\"}" | in_web)
jq -nc --arg id "$id" --arg png "$png" \
    '{op: "webTurn", $id, content: [{type: "text", text: "Look"}, {type: "image", mediaType: "image/png", data: $png}]}' | in_web >answer
has completed answer

sessionfs mount --read-only "$MNT"
export RESTIC_REPOSITORY=$PWD/repository RESTIC_PASSWORD=x
restic -q init
rsync -a "$MNT/sessions" "$MNT/attachments" copy
tar -C "$MNT" -cf copy.tar sessions attachments
(cd "$MNT" && restic -q backup sessions attachments)
sessionfs unmount "$MNT"

by_rsync() { rsync -a copy/sessions copy/attachments "$MNT"; }
by_tar() { tar -C "$MNT" -xf copy.tar; }
by_restic() { restic -q restore latest --target "$MNT"; }
for tool in rsync tar restic; do
    mkdir -p $tool/sessions
    sessionfs mount $tool/sessions "$MNT"
    by_$tool
    is "$(cat "$MNT/errors")" ''
    sessionfs unmount "$MNT"
    exits 0 sessionfs check $tool
    has '1 healthy.* 0 warnings' out
done
harness oracle --resume --strict --sent --model deepseek-flash {rsync,tar,restic}/sessions >verdicts
is "$(jq '[.sent | .. | objects | select(.type? | tostring | startswith("image"))] | length' verdicts | xargs)" '1 1 1'
