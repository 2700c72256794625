sessionfs mount logs $MNT
cmp text $MNT/sessions/a.jsonl
is "$(ls $MNT/frames/a.jsonl | xargs)" "000000.jsonl 000001.jsonl"
