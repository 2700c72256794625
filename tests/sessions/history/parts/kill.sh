# killed_at N COMMAND…: the command dies when its Nth log is about to be stored.
killed_at() {
    rm -f saves
    exits 137 "${@:2}" --pre-save "echo >>'$PWD/saves'; [ \$(wc -l <'$PWD/saves') != $1 ] || kill -9 \$PPID"
}

# hinted: runs the last command that the file err names.
hinted() { eval "$(sed -n 's/.*run `\([^`]*\)`$/\1/p' err)"; }
