# needs: harness-0.1.2rc1 harness-0.1.5rc1 jq
source "$PARTS/harness.sh"
for release in 0.1.2rc1 0.1.5rc1; do
    rm -rf "${DSH_HOME:?}"/*
    begin --harness $release
    touch -d '1 hour ago' "$STORED"
    sessionfs edit --harness $release "$STORED" -- sed '/"session\/title"/s/"title":"[^"]*"/"title":"Pears"/'
    echo '{"op":"webList"}' | in_home --web --harness $release >answers
    is "$(jq -r .chat.title answers)" Pears
    is "$(jq .chat.updatedAt answers)" "$(sessionfs cat chat | jq 'select(.type == "user/message" and .data.source.kind == "user").time')"
    is "$(shown .title --harness $release)" Pears
done
