# needs: jq python3 unzip
source "$PARTS/../../session_edits/parts/export.sh"
source "$PARTS/../../session_edits/parts/family.sh"
stored_log chat plain >text
with_attachments text
mkdir -p "$ROOT/--tmp--/chat" "$DSH_HOME"/attachments/v1/{objects/"${IMAGE:0:2}",file-objects/"${NOTES:0:2}",objects/00}
cp image "$DSH_HOME/attachments/v1/objects/${IMAGE:0:2}/$IMAGE"
cp notes "$DSH_HOME/attachments/v1/file-objects/${NOTES:0:2}/$NOTES"
echo other >"$DSH_HOME/attachments/v1/objects/00/$(printf %064d 0)"
add_subagent child chat
add_subagent grandchild child
add_log unrelated
add_log chat format=3
# The newest log is damaged and torn, a decoded copy lies beside it, and DSH has the session open.
folder=$ROOT/--tmp--/chat
{ stored_log chat && printf 'junk\0\0' && stored_log chat from_frame=2 | head -c -5; } >"$folder/session.v4.jsonl.zstd"
cp text "$folder/session.v4.jsonl"
ln -s /etc/passwd "$folder/link"
exec 5>"$folder/session.lock"
flock 5
tree "$DSH_HOME" >before

umask 022
exits 0 sessionfs export chat -o report.zip
has 'exported 3 sessions and 2 attachments' out; has 'link: warning: this is no regular file' err
tree "$DSH_HOME" | diff before -
is "$(stat -c %a report.zip)" 600

# `check` names the command that unpacks the zip, and then finds the same faults.
exits 2 sessionfs check report.zip
eval "$(grep -o 'unzip [^`]*' out)" >unpacked
is "$(stat -c %a report/sessions report/sessions/--tmp--/chat/session.v4.jsonl | xargs)" '700 600'
tree report | grep -v sessionfs-export.json | diff - <(grep -Ev 'unrelated|/00/' before)
faults() { exits 1 sessionfs check --json "$@" && jq -c '[.state, [.problems[] | .rule, .line]]' out; }
is "$(faults report/sessions/*/chat)" "$(faults "$folder")"
is "$(jq -c '[.anonymized, (.logs | length)]' report/sessionfs-export.json)" '[false,5]'

# Whoever mends the session and exports it again passes on the versions that its owner has.
sessionfs repair report >out 2>err
sessionfs export report/sessions/*/chat -o mended.zip >out
is "$(unzip -p mended.zip sessionfs-export.json | jq -c 'del(.later)')" "$(jq -c . report/sessionfs-export.json)"

# A session without a header is still found by its folder, and so are its subagents.
printf 'no log at all' | tee "$folder"/session.v* >out
exits 0 sessionfs export "$folder" -o report.zip
has 'exported 3 sessions' out

# A log outside any root gets the place that its header gives it.
stored_log loose >bug-12.zstd
sessionfs export bug-12.zstd -o loose.zip >out
unzip -p loose.zip sessions/--tmp--/loose/session.v4.jsonl.zstd | cmp - bug-12.zstd
