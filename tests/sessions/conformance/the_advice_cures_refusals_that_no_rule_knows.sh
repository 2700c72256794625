# needs: harness python3
# time limit: 900
# docs/conformance.md has a long run.
read -ra formats <<<"$(installed_formats)"
HOME=$REAL_HOME XDG_CACHE_HOME=$HARNESS_CACHE "$REPOSITORY/scripts/conformance" \
    --binary "$(command -v sessionfs)" --formats "${formats[@]}" --seed ci --count 16 --refusals | tee report
has '^\| all \| 1[0-9] \| [1-9][0-9]* \| [1-9]' report
