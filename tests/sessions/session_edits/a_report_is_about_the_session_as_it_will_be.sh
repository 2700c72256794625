# needs: jq
source "$PARTS/export.sh"
add_log ill poisoned
exits 0 sessionfs fork ill; has "still has . errors?.*sessionfs check .*$(cat out)/" err
exits 0 sessionfs fork ill --dry-run; has 'would still have . errors?$' err

# Its last turn failed in a way that a missing image would explain.
mkdir -p export/media "$DSH_HOME/storages"; stored_log chat plain >export/session.v4.jsonl
with_attachments export/session.v4.jsonl; cp image "export/media/$IMAGE.png"
jq -c --arg id "sha256:$(printf %064d 0)" '
    if .type == "turn/end" and .data.turn == 3 then
        .data.reason = {kind: "error", error: {code: "ATTACHMENT_NOT_FOUND", message: "Attachment object is missing."}},
        {type: "plugin:note", seq: (.seq + 1), time, ignorable: true, data: {type: "image", attachment: {attachmentId: $id}}}
    else . end' export/session.v4.jsonl >new; mv new export/session.v4.jsonl
exits 0 sessionfs import export/session.v4.jsonl --dry-run; has 'would still have 1 error$' err
exits 0 sessionfs import export --dry-run; lacks 'error|names an image' err

# A repair leaves the image in the prompt's queued copy, and in its own note.
jq -c 'if .data.id == "user-1" then ., {type: "agent/inbox/spliced", data: {inserted: [.data]}} else . end' export/session.v4.jsonl |
    jq -c 'if .data.id == "user-1" then .data.content |= .[:1] else . end' >repaired.jsonl
exits 0 sessionfs import repaired.jsonl --dry-run; lacks 'names an image' err
