# needs: fuse jq
source "$PARTS/../../session_edits/parts/export.sh"
add_log chat plain
last=$(tail -n 1 "$STORED")
jq -c '{type: "model/selection", seq: (.seq + 1), time, data: {provider: "deepseek-official", model: "deepseek-flash"}}' \
    <<<"$last" >>"$STORED"
cp "$STORED" backup; with_attachments backup
sessionfs mount "$MNT"
cp backup "$LOG"
exits 1 sessionfs check; has 'error: attachment' out
install -D image "$MNT/attachments/v1/objects/${IMAGE:0:2}/$IMAGE"
exits 0 sessionfs check
