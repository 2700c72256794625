# needs: harness python3
# time limit: 600
# A few dozen mutants are anonymized, and judged by sessionfs and by the real DSH. docs/conformance.md has a long run.
read -ra formats <<<"$(installed_formats)"
HOME=$REAL_HOME XDG_CACHE_HOME=$HARNESS_CACHE "$REPOSITORY/scripts/conformance" \
    --binary "$(command -v sessionfs)" --formats "${formats[@]}" --seed ci --count 30 --anonymize | tee report
has '^\| all \| 30 \| [1-9]' report
