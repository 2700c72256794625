# needs: harness python3 zstd
# time limit: 900
# A sample. `scripts/conformance --turn-edits` tries every turn and span.
source "$PARTS/tangled.sh"
read -ra formats <<<"$(installed_formats)"
conformance() {
    HOME=$REAL_HOME XDG_CACHE_HOME=$HARNESS_CACHE "$REPOSITORY/scripts/conformance" \
        --binary "$(command -v sessionfs)" --formats "${formats[@]}" --seed ci --turn-edits "$@"
}
conformance --count 24 | tee report
has '^\| 0.2.1rc2 \| 24 \| 0 \|' report
for format in "${formats[@]}"; do add_tangled $format "v$format"; done
conformance "${formats[@]/#/v}" --count 24 | tee report
has '^\| 0.2.1rc2 \| 24 \| 0 \|' report
