# needs: windows script
# time limit: 300
source "$PARTS/wine.sh"
build_helper
add_log chat
exits 2 win mount --read-only dsh; has 'sessionfs edit.* WSL' err
exits 2 win unmount dsh; has WSL err

# As Notepad may save it, by an editor in a folder with a space.
sessionfs cat $STORED | sed 's/answer 1/榅桲熟了/' >wanted
{ printf '\xEF\xBB\xBF'; sed 's/$/\r/' wanted; } >edited
mkdir "$WINEPREFIX/drive_c/My Editor"
cp "$WINEPREFIX/drive_c/helper.exe" "$WINEPREFIX/drive_c/My Editor"
export EDITOR='"C:\My Editor\helper.exe" copy edited'
edit=(win edit "$WIN_ROOT\\--tmp--\\chat" )
tree >before
exits 1 "${edit[@]}" --pre-save 'echo not today& exit 3'; has 'pre-save hook failed .*3.*not today' err
exits 1 "${edit[@]}" --pre-save 'C:\helper.exe sleep 3' --hook-timeout 1; has 'timed out' err
tree | diff before -
exits 0 "${edit[@]}" --pre-save 'dir /s /b "%SESSIONFS_CANARY_ROOT%" >canary' --post-save 'type "%SESSIONFS_RECEIPT%" >receipt'
sessionfs cat $STORED | cmp wanted -
has 'chat.session.v4.jsonl.zstd' canary
has '"action":"save"' receipt

# cmd's own marks in the path of the copy that is edited.
exits 0 "${edit[@]}" --state-dir 'C:\a & %OS%'; has unchanged out
EDITOR=no-such-editor exits 2 "${edit[@]}"

# On a console, which takes UTF-16 whatever its code page is.
export -f win wine
SHELL=bash script -qec 'win show "$WIN_ROOT\\--tmp--\\chat"' /dev/null >console </dev/null
has '榅.*桲.*熟.*了' console

sleep 3
[ ! -e slept ]
