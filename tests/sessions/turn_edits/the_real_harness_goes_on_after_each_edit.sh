# needs: harness python3 zstd
# time limit: 900
# A sample. `scripts/conformance --turn-edits` tries every turn and span.
source "$PARTS/tangled.sh"
conformance() {
    HOME=$REAL_HOME XDG_CACHE_HOME=$HARNESS_CACHE "$REPOSITORY/scripts/conformance" \
        --binary "$(command -v sessionfs)" --seed ci --turn-edits "$@"
}
conformance --count 24 | tee report
has '^\| 0.2.1rc2 \| 24 \| 0 \|' report
for format in 0 3 4; do add_tangled $format "v$format"; done
conformance v0 v3 v4 --count 24 | tee report
has '^\| 0.2.1rc2 \| 24 \| 0 \|' report
