# needs: jq python3
source "$PARTS/export.sh"
stored_log chat plain >log
with_attachments log
refused() {
    exits 1 sessionfs import bad.zip
    has "$1" err
    is "$(tree "$DSH_HOME")" ''
}
for name in ../session.v4.jsonl "$PWD/escaped/session.v4.jsonl" 'subagents\..\..\session.v4.jsonl'; do
    pack bad.zip session.v4.jsonl=log "$name=log"
    refused 'leads out of the zip'
done
test ! -e escaped
pack bad.zip session.v4.jsonl=log "media/sha256:$IMAGE.png=notes"
refused 'does not have that hash'
head -c 20M /dev/zero >zeros
pack bad.zip session.v4.jsonl=zeros
refused "does not start with a session's header"
pack bad.zip notes=notes
refused 'holds no log'
pack whole.zip session.v4.jsonl=log
head -c 200 whole.zip >bad.zip
refused 'the zip cannot be read'

# Neither an id nor a file's name is a path.
sed 's/"id":"chat"/"id":"..\/..\/up"/; s/notes.txt/..\/..\/..\/..\/..\/up/' log >odd
pack odd.zip session.v4.jsonl=odd "files/${NOTES:0:2}/$NOTES/notes.txt=notes"
exits 0 sessionfs import odd.zip
has 'an image.*did not come with it' err
is "$(find . -name up)" ''
test -d "$ROOT/--tmp--/..~002F..~002Fup"
