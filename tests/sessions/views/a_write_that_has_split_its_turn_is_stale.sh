# needs: fuse
printf '%s\n' '{"timestamp":"2026-01-01T00:00:00.000Z","type":"session_meta","payload":{"id":"01900000-0000-7000-8000-000000000001","timestamp":"2026-01-01T00:00:00.000Z","cwd":"/tmp","originator":"codex_cli_rs","cli_version":"0.1.0"}}' >t0
for n in 1 2 3 4; do
    for payload in '"type":"task_started","turn_id":"'$n'"' '"type":"user_message","message":"question '$n'"' '"type":"task_complete","turn_id":"'$n'"'; do
        echo '{"timestamp":"2026-01-01T00:00:00.000Z","type":"event_msg","payload":{'"$payload"'}}'
    done >t$n
done
name=2026/01/01/rollout-2026-01-01T00-00-00-01900000-0000-7000-8000-000000000001.jsonl
mkdir -p "codex/sessions/${name%/*}"; cat t0 t1 t2 >codex/sessions/$name
sessionfs mount codex/sessions "$MNT"
fails bash -c '{ cat t2; cat t3; cat t4; } >"$1"' - "$MNT/turns/$name/0002.jsonl"
cat t0 t1 t2 t3 | cmp - codex/sessions/$name
eventually has 'stale: .*the text is kept' "$MNT/errors"
grep -rq 'question 4' "$STATE"
