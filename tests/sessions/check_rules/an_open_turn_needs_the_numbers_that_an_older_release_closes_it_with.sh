# needs: harness-0.1.5rc1 harness-0.1.2rc1 jq
# try RELEASE TYPE FILTER: the log ends inside its last step, and the last row of TYPE is changed.
try() {
    rm -rf "${ROOT:?}"/*; add_recording --harness "$1" --only chat
    sessionfs edit --rules json --allow-drop $STORED -- jq -cs --arg type "$2" \
        "(map(.type) | rindex(\$type)) as \$at | (.[\$at].data |= $3) | .[:map(.type) | rindex(\"step/end\")][]"
    exits 1 harness oracle --harness "$1" $ROOT
    exits 1 sessionfs check --harness "$1"; has 'error: turn' out
    sessionfs repair --harness "$1" $STORED
    harness oracle --harness "$1" --resume $ROOT
}
try 0.1.5rc1 turn/start 'del(.turn)'
try 0.1.5rc1 step/start 'del(.step)'
try 0.1.2rc1 turn/start '(.turn |= tostring)'
