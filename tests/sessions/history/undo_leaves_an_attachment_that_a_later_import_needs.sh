# needs: jq python3
source "$REPOSITORY/tests/sessions/session_edits/parts/export.sh"
add_log chat; before=$(tree "$DSH_HOME")
for id in one two; do
    stored_log $id plain >log; with_attachments log
    pack $id.zip session.v4.jsonl=log "media/sha256:$IMAGE.png=image" "files/${NOTES:0:2}/$NOTES/notes.txt=notes"
done
sessionfs import one.zip; sessionfs import two.zip; sessionfs undo; sessionfs undo
is "$(tree "$DSH_HOME")" "$before"
sessionfs import one.zip; sessionfs import two.zip
exits 0 sessionfs undo one; has 'left in place' out; test ! -e $ROOT/--tmp--/one
cmp image "$DSH_HOME/attachments/v1/objects/${IMAGE:0:2}/$IMAGE"
