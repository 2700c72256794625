# needs: harness-0.1.2rc1 jq
source "$PARTS/harness.sh"
release=(--harness 0.1.2rc1)
begin "${release[@]}"
has danger-full-access "$RECORD"
touch -d '1 hour ago' "$STORED"
sessionfs edit "${release[@]}" "$STORED" -- sed 's/"mode":"danger-full-access"/"mode":"read-only"/'
# A client shows a session before it resumes it.
printf '%s\n' '{"op":"projections","id":"chat"}' '{"op":"resume","id":"chat"}' \
    '{"op":"turn","id":"chat","text":"Go on"}' '{"op":"close","id":"chat"}' |
    in_home "${release[@]}" >answers
has completed answers
is "$(jq -r .record.rows.sandboxMode.val "$RECORD")" read-only
