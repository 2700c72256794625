add_log chat plain
truncate -s -1 "$STORED"; tree >before
for command in 'drop chat 1' 'hide chat 1' 'trim chat' 'fork chat' 'move chat /srv/app'; do
    exits 1 sessionfs $command; has 'lacks its newline.*sessionfs repair' err
    tree | diff before -
done
sessionfs repair >&2; exits 0 sessionfs drop chat 1; exits 0 sessionfs check
