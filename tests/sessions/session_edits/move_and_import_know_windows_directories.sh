# needs: jq
source "$PARTS/family.sh"
add_log chat
exits 2 sessionfs move chat 'D:\code\app'
has 'add --platform windows' err
sessionfs move chat 'D:/code/app' --platform windows >out
is "$(folders)" --D-code-app--/chat
is "$(header chat .cwd)" 'D:\code\app'
sessionfs check --platform windows >out

mv "$ROOT/--D-code-app--/chat" from-windows
exits 1 sessionfs import from-windows
has 'import .* --cwd \..*--platform windows' err
exits 1 sessionfs import --update from-windows
has 'import .* --update --cwd \.' err
sessionfs import from-windows --cwd 'E:\app' --platform windows >out
is "$(folders)" --E-app--/chat

# And back to this machine.
sessionfs move chat /tmp >out
is "$(folders)" --tmp--/chat
sessionfs check >out

# Windows takes a directory in either case, and elsewhere a backslash is part of a name.
add_log other
sessionfs move chat 'C:\Users\Ana\app' --platform windows >out
sessionfs move other 'C:\users\ana\web' --platform windows >out
sessionfs move --recursive 'c:/Users/Ana' 'C:\Users\Bob' --platform windows >out
is "$(header chat .cwd) $(header other .cwd)" 'C:\Users\Bob\app C:\Users\Bob\web'
sessionfs move chat '/old/a\b' >out 2>err
sessionfs move other '/old\er' >out 2>err
sessionfs move --recursive /old /new >out 2>err
is "$(header chat .cwd) $(header other .cwd)" '/new/a\b /old\er'
