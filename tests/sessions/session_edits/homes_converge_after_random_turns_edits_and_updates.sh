# needs: jq zstd
# time limit: 300
source "$PARTS/machines.sh"
add_log chat
two_machines
RANDOM=${SEED:-7}
machines=(a b)
declare -A dropped=([a]=' ' [b]=' ')
words=()
for step in $(seq "${STEPS:-24}"); do
    side=$((RANDOM % 2)); here=${machines[side]}
    mapfile -t sessions < <(ids "$here"); id=${sessions[RANDOM % ${#sessions[@]}]}
    read -ra turns <<<"$(prompts "$here" "$id")"; turn=$((RANDOM % ${#turns[@]} + 1))
    case $((RANDOM % 8)) in
        0 | 1 | 2) go_on "$here" "$id" "w$step"; words+=("w$step") ;;
        3) on "$here" sessionfs hide "$(log_of "$here" "$id")" "$turn" >out 2>err || has 'nothing' err ;;
        4) if ((${#turns[@]} > 1)); then
            on "$here" sessionfs drop "$(log_of "$here" "$id")" "$turn" >out 2>err
            dropped[$here]+="${turns[turn - 1]} "
        fi ;;
        *) update "$here" "${machines[1 - side]}" ;;
    esac
done
update a b; update b a; update a b
stay_still
for word in "${words[@]}"; do
    if [[ "${dropped[a]}${dropped[b]}" != *" $word "* ]]; then
        has "\\b$word\\b" <(conversations a); has "\\b$word\\b" <(conversations b)
    fi
done
