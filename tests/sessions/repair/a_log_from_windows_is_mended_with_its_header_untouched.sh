# needs: jq zstd
source "$PARTS/edited.sh"
windows='.[0].cwd = "D:\\code\\my-app"'
add_edited chat 4 "$windows | add(\"acme/note\"; {}; {})"
add_edited headless 4 '.[3].data.message.content = [text("Your working directory is D:\\code\\my-app.")] | .[1:]'
mv "$ROOT/--tmp--" "$ROOT/--D-code-my-app--"
add_edited lower 4 "$windows | add(\"acme/note\"; {}; {})"; mv "$ROOT/--tmp--" "$ROOT/--d-code-my-app--"
header() { sessionfs cat "$ROOT"/*/"$1" | sed -n 1p; }
header chat >before

exits 1 sessionfs repair "$ROOT"/*/chat; has 'left: .*--platform windows' out
eval "$(grep '^    sessionfs .*--platform' out)" >&2
header chat | cmp before -

exits 1 sessionfs repair "$ROOT"/*/headless; has 'left: .*--platform windows' out
exits 0 sessionfs repair --platform windows; lacks 'moved to' out
is "$(header headless | jq -r .cwd)" 'D:\code\my-app'
exits 0 sessionfs check --platform windows
