# needs: harness python3
# time limit: 900
# A few hundred mutants, judged by sessionfs and by the real harness. docs/conformance.md has a long run.
read -ra formats <<<"$(installed_formats)"
conformance() {
    HOME=$REAL_HOME XDG_CACHE_HOME=$HARNESS_CACHE "$REPOSITORY/scripts/conformance" \
        --binary "$(command -v sessionfs)" --formats "${formats[@]}" --seed ci --cache verdicts "$@"
}
conformance --count 300 | tee report
conformance --count 150 --saves | tee -a report
# A mutant counts once for each release that reads it: with N formats, (N + 1) / 2 times on average.
has "\| all \|  \| $((150 * (${#formats[@]} + 1))) \|" report
