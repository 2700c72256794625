# needs: fuse
add_log chat
under nohup
serve
kill -HUP "$SERVER"
# The signal is handled on a thread of its own, so a mount that obeys it needs a moment to go.
sleep 1
has 'answer 3' "$LOG"
kill -TERM "$SERVER"
wait "$SERVER"
fails test -d "$MNT/sessions"
