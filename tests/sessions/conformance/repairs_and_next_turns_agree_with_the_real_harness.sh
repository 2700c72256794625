# needs: harness python3
# time limit: 900
# A few dozen mutants, repaired and then run by the real harness. docs/conformance.md has a long run.
read -ra formats <<<"$(installed_formats)"
conformance() {
    HOME=$REAL_HOME XDG_CACHE_HOME=$HARNESS_CACHE "$REPOSITORY/scripts/conformance" \
        --binary "$(command -v sessionfs)" --formats "${formats[@]}" --seed ci "$@"
}
conformance --count 36 --repair | tee report; has '^\| all \| [0-9]+ \| 0 \| [1-9][0-9] ' report
conformance --count 30 --turns | tee report; has '^\| all \|  \| [0-9]+ \| 0 \| [1-9]' report
conformance --count 12 --turns --model deepseek-flash --formats 4 --seed flash | tee report; has '^\| all \|  \| [0-9]+ \| 0 \| [1-9]' report
