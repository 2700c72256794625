# needs: windows pwsh zstd jq
# time limit: 300
source "$PARTS/wine.sh"
add_log chat poisoned
mkdir -p "$WINEPREFIX/drive_c/tmp"
folder="ana's ‘会话’ \$x; (1)"
cp -a "$ROOT" "$WINEPREFIX/drive_c/$folder"

# PowerShell for Linux reads the command, and its `sessionfs` is the one for Windows.
mkdir bin
printf '#!/bin/sh\nexec "$REPOSITORY/scripts/windows/wine" "$SESSIONFS_EXE" "$@"\n' >bin/sessionfs
chmod +x bin/sessionfs
paste() { PATH=$PWD/bin:$PATH POWERSHELL_TELEMETRY_OPTOUT=1 POWERSHELL_UPDATECHECK=Off pwsh -NoProfile -Command "$1"; }

exits 1 win check --json "C:\\$folder"
jq -r 'first(.problems[].command // empty)' out >suggested
lacks '\bsed\b|"' suggested
exits 0 paste "$(cat suggested)"
exits 0 win check "C:\\$folder"

exits 0 sessionfs edit $STORED -- sed "$MEND"
cmp $STORED "$WINEPREFIX/drive_c/$folder/$P.zstd"
