echo plum-Ladder-4096 >secrets
add_log chat plain
echo '{"type":"session/title","seq":19,"time":1700000099000,"data":{"title":"Use plum-Ladder-4096","messageSeqs":[],"source":{"kind":"user"}}}' >>$STORED
sessionfs ls >out; has plum out
exits 0 sessionfs redact --from secrets chat
lacks plum out; lacks plum err
