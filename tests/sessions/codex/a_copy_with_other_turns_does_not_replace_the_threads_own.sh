id=01a2b185-c100-7000-8000-000000000001 rollout=$PWD/rollout-2026-01-02T03-04-05-01a2b185-c100-7000-8000-000000000001.jsonl
# row MINUTE TYPE PAYLOAD
row() {
    local ordinal=''
    if [ $mode = paginated ]; then ordinal="\"ordinal\":$((number++)),"; fi
    echo "{\"timestamp\":\"2026-01-02T03:$1:05.000Z\",$ordinal\"type\":\"$2\",\"payload\":$3}"
}
# thread MINUTE:WORD…: a turn for each. The messages of old releases have no ids.
thread() {
    local number=0 turn role key=''
    row 00 session_meta "{\"id\":\"$id\",\"timestamp\":\"2026-01-02T03:00:05.000Z\",\"cwd\":\"/tmp\",\"originator\":\"o\",\"cli_version\":\"1\",\"history_mode\":\"$mode\"}"
    for turn in "$@"; do
        row ${turn%:*} event_msg '{"type":"task_started"}'
        for role in user assistant; do
            if [ $has_ids = yes ]; then key="\"id\":\"$role-${turn%:*}\","; fi
            row ${turn%:*} response_item "{\"type\":\"message\",$key\"role\":\"$role\",\"content\":[{\"type\":\"input_text\",\"text\":\"${turn#*:}\"}]}"
        done
    done
}
for kind in paginated:yes legacy:yes legacy:no; do
    mode=${kind%:*} has_ids=${kind#*:}
    thread 01:first 02:local >ours; cp ours $rollout; touch -d yesterday $rollout
    for turns in 03:far 03:far-and-longer '03:far 04:first'; do
        thread 01:first $turns >theirs
        exits 1 sessionfs edit $rollout --from theirs; has ': events-dropped: .*give way' err; cmp ours $rollout
    done
    for script in s/local/here/ s/03:02:05/03:09:05/ s/assistant-02/other/; do
        sessionfs edit $rollout -- sed $script; touch -d yesterday $rollout
    done
done
