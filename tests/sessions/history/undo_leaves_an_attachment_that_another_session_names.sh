# needs: jq python3 zstd
source "$REPOSITORY/tests/sessions/session_edits/parts/export.sh"
source "$PARTS/kill.sh"
add_log chat
stored_log one plain >log; with_attachments log
pack one.zip session.v4.jsonl=log "media/sha256:$IMAGE.png=image" "files/${NOTES:0:2}/$NOTES/notes.txt=notes"
stored=$DSH_HOME/attachments/v1/objects/${IMAGE:0:2}/$IMAGE

# The harness finds the image stored already, and only writes the log. That log has no use for the notes.
harness_uses_image() {
    mkdir "$ROOT/--tmp--/later"
    stored_log later plain >later.jsonl; with_attachments later.jsonl
    jq -c 'del(.data.content[]? | select(.type == "file"))' later.jsonl >text
    { head -n 1 text | zstd; tail -n +2 text | zstd; } >"$ROOT/--tmp--/later/session.v4.jsonl.zstd"
}
only_the_image_is_left() {
    test ! -e "$ROOT/--tmp--/one"; cmp image "$stored"
    is "$(find "$DSH_HOME/attachments" -type f)" "$stored"
}
sessionfs import one.zip; harness_uses_image
exits 0 sessionfs undo; has 'left in place' out; only_the_image_is_left

rm -r "$ROOT/--tmp--/later" "$stored"
killed_at 1 sessionfs import one.zip; harness_uses_image
exits 0 sessionfs history; has 'taken back' err; only_the_image_is_left

# A session in the quarantine may come back.
rm -r "$ROOT/--tmp--/later" "$stored"
sessionfs import one.zip; harness_uses_image; sessionfs quarantine "$ROOT/--tmp--/later"
sessionfs undo one; cmp image "$stored"
