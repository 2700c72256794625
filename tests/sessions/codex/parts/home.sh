# record plain|compressed: a real Codex's threads in $CODEX_HOME. They are recorded once, and again when a script changes.
# id NAME and rollout NAME then give a thread's id and its first file.
record() {
    local recording flags=()
    if [ "$1" = compressed ]; then flags=(--compress); fi
    recording=$RECORDINGS/codex-$1-$(cat "$REPOSITORY"/scripts/devtools/codex/*.py | sha256sum | cut -c 1-12)
    mkdir -p "$RECORDINGS"
    (
        flock 9
        if [ ! -e "$recording.done" ]; then
            rm -rf "$recording"
            harness codex-oracle record "${flags[@]}" "$recording" >"$recording.threads" 9>&-
            touch "$recording.done"
        fi
    ) 9>"$recording.lock"
    mkdir -p "$CODEX_HOME"
    cp -a "$recording/." "$CODEX_HOME"
    cp "$recording.threads" threads
    # Otherwise Codex would go on with the files of the recording.
    python3 -c 'import glob, sqlite3, sys
db = sqlite3.connect(glob.glob(sys.argv[2] + "/state_*.sqlite")[0])
with db: db.execute("UPDATE threads SET rollout_path = replace(rollout_path, ?, ?)", sys.argv[1:])' "$recording" "$CODEX_HOME"
}

id() { jq -r --arg name "$1" 'select(.name == $name).id' threads; }
rollout() { find "$CODEX_HOME/" -name "rollout-*$(id "$1").jsonl*" | sort | head -n 1; }

# judge FILE [NAME…]: those threads, or all, resume and show a new turn. FILE gets a line for each item that a model is sent.
judge() {
    local name ids=()
    for name in "${@:2}"; do ids+=(--id "$(id "$name")"); done
    harness codex-oracle judge --full "${ids[@]}" "$CODEX_HOME" >verdicts || { jq -c 'del(.sent, .shown)' verdicts >&2 && return 1; }
    lacks 'regressed' verdicts
    # What Codex says of its surroundings names the scratch folder of each run.
    jq -r '.id as $id | .sent[] | select(.role != "developer") | "\($id) \(.content[0].text // .encrypted_content // .arguments // .output | tojson)"' verdicts |
        grep -v '<environment_context>' >"$1"
}

# The length of each line.
lengths() { sessionfs cat "$1" | LC_ALL=C awk '{ print length }'; }
