add_log chat plain
echo '{"type":"permission/preset","seq":19,"time":1700000099000,"data":{"preset":"auto"}}' >>$STORED
exits 0 sessionfs check; has 'This session may not go on, because it uses a preset' out; has '^Next, if it does fail, ' out
eval "$(tail -n 1 out)" >edited; exits 0 sessionfs check --strict

stored_log chat turns=4 plain >"$(dirname $STORED)/session.v4.sync-conflict.jsonl"
exits 0 sessionfs check chat; has 'some of its turns are in a file that DSH does not read' out
has 'sessionfs repair --warnings' out
