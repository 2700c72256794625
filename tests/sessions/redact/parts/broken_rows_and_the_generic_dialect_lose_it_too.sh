exits 0 sessionfs redact --from secrets $ROOT home/codex home/report.jsonl
is "$(sessionfs cat home/codex home/report.jsonl | xargs)" '{[REDACTED]:[[REDACTED]]} [1] [REDACTED]'
