# needs: strace
add_log chat
# On Linux, `fdatasync` stands in for macOS's F_FULLFSYNC as the call that a volume does not support.
failing() { strace -f -o trace -e trace=fsync,fdatasync -e inject="$1" sessionfs edit "$STORED" -- sed "$2"; }
failing fdatasync:error=EOPNOTSUPP s/answer/reply/
has INJECTED trace
sessionfs cat "$STORED" >text
has 'reply 1' text

# Any other error may mean that the bytes are lost.
fails failing fdatasync:error=EIO s/reply/lost/
sessionfs cat "$STORED" | cmp - text
