# needs: windows
# time limit: 300
source "$PARTS/wine.sh"
add_log chat poisoned
cp $STORED poisoned

# The same path on two drives has two histories.
for drive in d e; do
    mkdir -p $drive
    ln -s "$PWD/$drive" "$WINEPREFIX/dosdevices/$drive:"
    cp -a "$ROOT" $drive/Logs
    exits 0 win repair "$drive:/logs"
    ls "$WIN_STATE/history/${drive^}"/?ogs/--tmp--/chat/*/0001.json
done
exits 0 win undo 'd:\LOGS\--TMP--'
cmp poisoned d/Logs/$P.zstd
exits 0 sessionfs check e/Logs

# Also where the path is gone, so that the disk cannot tell how it is spelled.
exits 0 win quarantine '~\.dsh\sessions\--tmp--\chat'
is "$(tree)" ""
exits 0 win undo "$WIN_ROOT\\--TMP--\\CHAT"
cmp poisoned $STORED

name=会话$(printf 'x%.0s' {1..120})
mkdir -p "d/$name/$name"
cp -a "$ROOT" "d/$name/$name/sessions"
exits 0 win repair "D:\\$name\\$name\\sessions"; has "^D:.$name.$name.sessions.--tmp--.*: repaired" out
exits 0 sessionfs check "d/$name"
exits 0 win undo "\\\\?\\D:\\$name"
cmp poisoned "d/$name/$name/sessions/$P.zstd"
