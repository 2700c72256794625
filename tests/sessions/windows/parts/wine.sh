# Gives the session a Windows of its own. DSH's home moves to %USERPROFILE%\.dsh, and both builds see it there.
export WINEPREFIX=$PWD/wine
wine() { env -u DSH_HOME -u CODEX_HOME -u XDG_STATE_HOME -u XDG_CACHE_HOME "$REPOSITORY/scripts/windows/wine" "$@"; }
trap 'wine --stop' EXIT

# win ARGUMENT…: sessionfs.exe
win() { wine "$SESSIONFS_EXE" "$@"; }

# The profile, as Windows spells it and as Linux does.
WIN_HOME=$(wine cmd /c echo %USERPROFILE% | tr -d '\r')
PROFILE=$WINEPREFIX/drive_c/users/${WIN_HOME##*\\}
mv "$DSH_HOME" "$PROFILE/.dsh"
export DSH_HOME=$PROFILE/.dsh ROOT=$PROFILE/.dsh/sessions WIN_ROOT=$WIN_HOME\\.dsh\\sessions
export WIN_STATE=$PROFILE/AppData/Local/sessionfs/state

# same_bytes STATUS ARGUMENT…: the command leaves the same store under Wine as on Linux. It is the former that stays.
same_bytes() {
    cp -a "$DSH_HOME" untouched
    exits "$1" sessionfs --platform windows "${@:2}"
    tree >on-linux
    rm -r "$DSH_HOME"
    mv untouched "$DSH_HOME"
    exits "$1" win "${@:2}"
    tree | diff on-linux - >&2
}

# Compiles helper.c to C:\helper.exe.
build_helper() { x86_64-w64-mingw32-gcc -municode -o "$WINEPREFIX/drive_c/helper.exe" "$PARTS/helper.c"; }

# hold WHAT NAME: has another process hold a semaphore or a file, until `let_go`.
hold() {
    rm -f held release
    wine 'C:\helper.exe' "$@" &
    HOLDER=$!
    eventually test -e held
}
let_go() {
    touch release
    wait $HOLDER
}
