# Helpers for edits of the session `tools`, as the real DSH records it in each format.

# record RELEASE: makes that release's recording the only session, and keeps its text in the file `original`.
record() {
    rm -rf "$ROOT" "$STATE"; mkdir -p "$ROOT"
    add_recording --harness "$1" --only tools; use tools
    text >original; tree >stored
}
text() { sessionfs cat "$STORED"; }
restore() { sessionfs undo >/dev/null; tree | cmp - stored; }

# These print all that the model wrote, from its messages, from its stream pieces, and from the ends of its blocks.
messages() { text | jq -j 'select(.type == "assistant/message").data.message.content[] | .text // .arguments'; }
records='(.data.stream[]?, select(.type | test("chunk")).data) | .chunk // .'
pieces() { text | jq -j "$records"' | .texts[]?, .args[]?, .text // .argumentsDelta // ""'; }
block_ends() { text | jq -j "$records"' | .block // empty | .text // .arguments'; }

# The type and the seq of each row.
numbers() { jq -c '[.type, .seq // .seq0]' "$@"; }
is_sound() { sessionfs check "$STORED" >verdict; lacks 'warning:' verdict; }
streams_agree() { messages >said; pieces | cmp - said; block_ends | cmp - said; is_sound; }
