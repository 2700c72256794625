# needs: jq flock zstd
# same_as_real STATUSES: while `chat` is open, the dry run and the real run of a repair report these statuses.
same_as_real() {
    for flag in --dry-run ''; do
        exits 1 flock "$(dirname "$STORED")/session.lock" sessionfs repair --json $flag
        is "$(jq -r 'select(.status != "sound").status' out | paste -sd ' ')" "$1"
    done
}
add_log chat poisoned
same_as_real busy

# A decoded copy would go to the quarantine.
sessionfs repair
zstd -dq "$STORED" -o "${STORED%.zstd}"
same_as_real busy
rm "${STORED%.zstd}"

# A stale cache record would be replaced.
mkdir -p "$DSH_HOME/storages/session_projcache/sessions"
sessionfs cat chat | jq -s '{record: {identity: .[0] | {createdAt, cwd}, rows: {title: {seq: 1, val: "Old"}}}}' \
    >"$DSH_HOME/storages/session_projcache/sessions/chat.json"
same_as_real busy

exits 1 flock "$(dirname "$STORED")/session.lock" sessionfs repair --dry-run
has '0 repaired, 0 left, 1 busy' out
