# The store that the READMEs speak of.
# shellcheck source=/dev/null
source "$REPOSITORY/scripts/lib/incident.sh"
make_incident "$ROOT"
make_overflow "$ROOT"
echo sk-1a2b3c4d5e6f >leaked.txt
sessionfs edit zstd -- sed 's/What is new in zstd?"}],/Is sk-1a2b3c4d5e6f new?"}],/'

# shows COMMAND…: it prints the lines on stdin, but for times of day. A line that ends in … may go on.
shows() {
    local wanted printed
    any_time() { sed -E "s/[0-9]{2}-[0-9]{2} [0-9:]{5}/TIME/; s|$HOME|~|g"; }
    any_time >expected
    { "$@" 2>&1 </dev/null || [ $? = 1 ]; } | any_time >actual
    [ "$(wc -l <actual)" = "$(wc -l <expected)" ] || diff expected actual >&2
    while IFS= read -r wanted && IFS= read -r printed <&3; do
        [[ $wanted == *… && $printed == "${wanted%…}"* ]] || is "$printed" "$wanted"
    done <expected 3<actual
}

every_session_runs_a_turn() {
    harness oracle --resume --strict --sent "$ROOT" >verdicts
    is "$(wc -l <verdicts)" 3
    lacks sk-1a2b3c4d5e6f verdicts
}
