# These helpers write rollouts by hand, for tests that need no real Codex.
# thread_id N prints an id, and rollout_path N the place of that thread in $CODEX_HOME.
thread_id() { printf '%08d-0000-7000-8000-000000000000' "$1"; }
rollout_path() { echo "$CODEX_HOME/sessions/2026/01/02/rollout-2026-01-02T03-04-05-$(thread_id "$1").jsonl"; }

# header N [MEMBERS], turn PROMPT and row TYPE PAYLOAD print rows without their ordinals.
row() { printf '"type":"%s","payload":%s\n' "$1" "$2"; }
header() {
    row session_meta "{\"id\":\"$(thread_id "$1")\",\"timestamp\":\"2026-01-02T03:04:05Z\",\"cwd\":\"/tmp\",\"originator\":\"test\",\"cli_version\":\"0.169.0\",\"history_mode\":\"paginated\"${2:+,$2}}"
}
turn() {
    row event_msg '{"type":"task_started"}'
    row response_item "{\"type\":\"message\",\"role\":\"user\",\"content\":[{\"type\":\"input_text\",\"text\":\"$1\"}]}"
    row token_usage_record '{"usage":{"input_tokens":100,"output_tokens":10}}'
    row event_msg '{"type":"task_complete"}'
}

# store_rollout N numbers the rows on its input, and stores them as that thread.
store_rollout() {
    mkdir -p "$(dirname "$(rollout_path "$1")")"
    awk '{ printf "{\"timestamp\":\"2026-01-02T03:04:05Z\",\"ordinal\":%d,%s}\n", NR - 1, $0 }' >"$(rollout_path "$1")"
}
