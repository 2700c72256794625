add_log chat plain
echo '{"type":"session/title","seq":19,"time":1700000099000,"data":{"title":"CI/CD setup","messageSeqs":[],"source":{"kind":"user"}}}' >>$STORED
for command in check show; do exits 2 sessionfs $command 'CI/CD setup'; has 'If you meant a title' err; has 'chat  CI/CD setup' err; done
exits 2 sessionfs check /no/such/backup; lacks title err
