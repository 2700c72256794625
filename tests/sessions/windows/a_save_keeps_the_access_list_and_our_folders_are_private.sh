# needs: windows
# time limit: 300
# Wine keeps no access lists. It turns them into Unix modes and back, so the rights of "others" show what was set.
# It adds the right to execute to that to read, so only reading and writing are compared.
umask 022
source "$PARTS/wine.sh"
add_log chat
rights_of_others() { stat -c %A "$@" | cut -c 8-9 | sort -u; }

chmod 600 "$STORED"
win edit chat --substitute s/answer/reply/
is "$(rights_of_others "$STORED")" --
is "$(rights_of_others "$WIN_STATE" "$WIN_STATE/history")" --

chmod 644 "$STORED"
win edit chat --substitute s/reply/answer/
is "$(rights_of_others "$STORED")" r-
