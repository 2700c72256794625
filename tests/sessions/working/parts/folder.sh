# file_of ID prints the path of that session's file in the working folder `work`.
file_of() { echo "$PWD"/work/sessions/*/"$1"/session*.jsonl; }

# stored_of ID prints the path of that session's log.
stored_of() { printf '%s\n' "$ROOT"/*/"$1"/session*.jsonl* | tail -n 1; }

# grow ID [OPTION…] appends a fourth turn to that session, as DSH would.
grow() { stored_log "$@" turns=4 from_frame=7 >>"$(stored_of "$1")"; }

# is_in_step ID… asserts that the file of each session is the text of its log.
is_in_step() {
    local id
    for id in "$@"; do sessionfs cat "$(stored_of "$id")" | cmp - "$(file_of "$id")"; done
}

# run_suggested FILE runs the last command that FILE suggests.
run_suggested() { eval "$(grep -o 'run `[^`]*`' "$1" | tail -n 1 | sed 's/^run `//; s/`$//')"; }
