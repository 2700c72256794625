# What the pages of the manual speak of, besides the sessions `chat` and `poisoned`.
ln -s "$REPOSITORY" ~/sessionfs
mkdir cache
ln -s "$HARNESS_CACHE/sessionfs-harness" cache
cp -a "$DSH_HOME" copy-of-dsh
echo sk-first-key >leaked.txt
export LEAKED_KEY=sk-second-key RESTIC_PASSWORD=x

id=01a2b185-c100-7000-8000-000000000001
mkdir -p "$CODEX_HOME/sessions/2026/01/31"
row() { echo "{\"timestamp\":\"2026-01-31T12:00:00.000Z\",\"type\":\"$1\",\"payload\":{$2}}"; }
said() { row response_item "\"type\":\"message\",\"role\":\"$1\",\"content\":[{\"type\":\"$2\",\"text\":\"$3\"}]"; }
{
    row session_meta "\"id\":\"$id\",\"timestamp\":\"2026-01-31T12:00:00.000Z\",\"cwd\":\"/tmp\",\"originator\":\"a\",\"cli_version\":\"1\""
    said user input_text 'Is this flaky test a deadlock? Use sk-first-key'
    said assistant output_text 'a long wrong answer'
} >"$CODEX_HOME/sessions/2026/01/31/rollout-2026-01-31T12-00-00-$id.jsonl"
