# needs: jq zstd
source "$PARTS/edited.sh"
mkdir -p "$DSH_HOME/attachments/v1"
image() { echo "{type: \"image\", attachment: {attachmentId: \"sha256:\(\"$1\" * 64)\", name: \"$1.png\", mediaType: \"image/png\", bytes: 9, width: 2, height: 2}}"; }
add_edited chat 4 "turn([$(image a), $(image b)]; [text(\"seen\")]; [])
    | add(\"image/offload\"; {targets: [{seq: at(\"a.png\"), imageIndexes: [1]}]}; {})"
tree >before; exits 0 sessionfs repair; tree | diff before -
exits 0 sessionfs repair --warnings; has 'made up a note to replace the image a.png' out
sessionfs cat "$ROOT"/*/chat >text
is "$(jq -c 'select(.data.id? == "p22").data.content | map(.type)' text)" '["text","image"]'
has '"imageIndexes":\[0\]' text; has 'kept-member.*sha256:aaaa' text
exits 0 sessionfs check; has '0 warnings' out
