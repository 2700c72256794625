# needs: harness python3
# time limit: 900
# A few hundred mutants, judged by sessionfs and by the real harness. docs/conformance.md has a long run.
conformance() {
    HOME=$REAL_HOME XDG_CACHE_HOME=$HARNESS_CACHE "$REPOSITORY/scripts/conformance" \
        --binary "$(command -v sessionfs)" --seed ci --cache verdicts "$@"
}
conformance --count 300 | tee report
conformance --count 150 --saves | tee -a report
has '\| all \|  \| 600 \|' report
