# needs: python3
add_log chat
add_log other
cat >access.py <<'END'
"""`access.py set|default|get PATH`. The list lets user 4242 read, and the file's group do nothing."""
import os, struct, sys
action, path = sys.argv[1:]
NOBODY = 0xFFFFFFFF
entries = [(1, 7, NOBODY), (2, 4, 4242), (4, 0, NOBODY), (16, 4, NOBODY), (32, 0, NOBODY)]
value = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
if action == "get": print([os.getxattr(path, name).hex() for name in os.listxattr(path) if "posix_acl" in name])
else: os.setxattr(path, "system.posix_acl_" + ("access" if action == "set" else "default"), value)
END
python3 access.py set "$STORED"
before=$(python3 access.py get "$STORED")
sessionfs edit chat -- sed s/answer/reply/
is "$(python3 access.py get "$STORED")" "$before"
sessionfs undo
is "$(python3 access.py get "$STORED")" "$before"

# A log that has no list does not gain its folder's.
use other
chmod 640 "$STORED"
python3 access.py default "${STORED%/*}"
sessionfs edit other -- sed s/answer/reply/
is "$(python3 access.py get "$STORED")" '[]'
