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
sessionfs import from-windows --cwd 'E:\app' --platform windows >out
is "$(folders)" --E-app--/chat

# And back to this machine.
sessionfs move chat /tmp >out
is "$(folders)" --tmp--/chat
sessionfs check >out
