# needs: jq zstd
source "$PARTS/machines.sh"
for id in quoted bare; do add_log $id; done
two_machines
note() { jq -nc "{type: \"acme/note\", seq: 19, time: 1700000099000, ignorable: true, data: $2}" | append b "$1"; }
note quoted '{arguments: "{\"card\":4111111111111111}"}'; note bare '{pin: 4829137}'
update a b
on a sessionfs redact --from <(printf '%s\n' 4111111111111111 4829137) a/home >out
go_on b quoted 'again 4111111111111111'; go_on b bare 'again 4829137'
update a b
for id in quoted bare; do has "skipped the session $id, because .* secret that was redacted here" said; done
