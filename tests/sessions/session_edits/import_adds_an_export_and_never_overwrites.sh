# needs: jq python3
source "$PARTS/family.sh"
source "$PARTS/export.sh"
child=0b6d1c52-7f0e-4c39-a1d4-3e5f6a7b8c9d
add_log chat
add_subagent $child chat
sessionfs cat chat | sed "s/answer 2/started subagent $child/" >parent.jsonl
sessionfs cat $child >child.jsonl
with_attachments parent.jsonl
pack export.zip session.v4.jsonl=parent.jsonl subagents/$child/session.v4.jsonl=child.jsonl \
    "media/sha256:$IMAGE.png=image" "files/${NOTES:0:2}/$NOTES/notes.txt=notes" README=notes
before=$(tree "$DSH_HOME")

# Into a home that does not exist yet.
DSH_HOME=$PWD/new sessionfs import export.zip --cwd . >out
is "$(DSH_HOME=$PWD/new header $child .cwd)" "$PWD"
cmp image "new/attachments/v1/objects/${IMAGE:0:2}/$IMAGE"
cmp notes "new/attachments/v1/file-objects/${NOTES:0:2}/$NOTES"
cmp notes "new/attachments/v1/files/${NOTES:0:2}/$NOTES/notes.txt"
sessionfs check new >out
lacks warning: out
DSH_HOME=$PWD/new exits 0 sessionfs import export.zip
is "$(grep -c 'nothing to import' out)" 2

# Here the id has other rows.
sessionfs import export.zip --dry-run >out
is "$(tree "$DSH_HOME")" "$before"
exits 0 sessionfs import export.zip
id=$(sed -n 's/.*the session chat as \([^,]*\),.*/\1/p' out)
new_child=$(sed -n 's/.*the subagent .* as \([^,]*\),.*/\1/p' out)
is "$(header "$new_child" .parentSession)" "$id"
sessionfs cat "$id" >text
has "started subagent $new_child" text
sessionfs check >out
once=$(tree "$DSH_HOME")
exits 0 sessionfs import export.zip
is "$(tree "$DSH_HOME")" "$once"
sessionfs undo >out
is "$(tree "$DSH_HOME")" "$before"

# A session's folder in another home brings its subagents and attachments.
DSH_HOME=$PWD/third sessionfs import new/sessions/*/chat >out
is "$(tree third | cut -c 67-)" "$(tree new | cut -c 67-)"
