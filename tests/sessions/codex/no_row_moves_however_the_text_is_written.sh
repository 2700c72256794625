# needs: python3
mkdir -p $CODEX_HOME/sessions/2026/01/01
python3 "$PARTS/random_edits.py" $CODEX_HOME/sessions/2026/01/01/rollout-2026-01-01T00-00-00-01a2b185-c118-7072-8eda-454ccb797687.jsonl >out
