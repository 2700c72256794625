# needs: script jq
add_log chat
title='{"type":"session/title","seq":19,"time":1,"data":{"title":"Quince harvest","messageSeqs":[],"source":{"kind":"user"}}}'
sessionfs edit $STORED -- sed "\$a $title"
for n in $(seq 22); do sessionfs edit $STORED -- sed "s/answer 1/&$n/" >/dev/null; done
on_terminal() { script -qec "sessionfs $*" /dev/null >out; }

on_terminal history; is "$(grep -c '"Quince harvest" (chat)' out)" 20; has '20 of 23 runs' out; lacks 'version before' out
on_terminal history -n 2; is "$(grep -c ' save ' out)" 2
on_terminal history --all; is "$(grep -c 'row changed' out)" 23
sessionfs history quince >out; is "$(grep -c "save  $STORED  \"Quince harvest\"" out)" 23
is "$(sessionfs history -n 2 --json | jq .number | xargs)" "22 23"
exits 0 sessionfs undo quince; has 'took back the save of "Quince harvest" \(chat\)' out
