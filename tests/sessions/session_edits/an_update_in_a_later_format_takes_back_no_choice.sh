# needs: jq zstd
source "$PARTS/machines.sh"
sessions=(stricter flattened hidden same)
for id in "${sessions[@]}"; do add_log "$id" format=3; done
two_machines
for id in "${sessions[@]}"; do on b add_log "$id"; done

# set_sandbox MACHINE ID MODE
set_sandbox() {
    zstd -dc "$(log_of "$1" "$2")" |
        jq -cs --arg mode "$3" '{type: "sandbox/mode", seq: (length - 1), time: 1700000099000, data: {$mode}}' | append "$1" "$2"
}
for id in stricter same; do set_sandbox a $id read-only; done
set_sandbox b stricter danger-full-access; set_sandbox b same read-only
on a sessionfs flatten flattened >out
on a sessionfs hide hidden 2 >out; on b sessionfs hide hidden 1 >out
for id in "${sessions[@]}"; do go_on b "$id" "after-$id"; done

update a b
for id in stricter flattened; do has v3 <(log_of a $id); has "the session $id as session-" said; done
has 'skipped the session hidden, because it is in another format' said
has v4 <(log_of a same); is "$(prompts a same)" '1 2 3 after-same'
