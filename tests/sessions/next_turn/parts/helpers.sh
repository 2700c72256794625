# verdict ARGUMENT…: the state of the only log, and the rules of its problems.
verdict() { { sessionfs check --json "$@" || [ $? = 1 ]; } | jq -r '[.state] + ([.problems[].rule] | unique) | join(" ")'; }

# append TYPE DATA: adds a row to the plain log in use.
append() {
    local seq
    seq=$(($(tail -n 1 $STORED | jq .seq) + 1))
    echo '{"type":"'$1'","seq":'$seq',"time":1,"data":'"$2"'}' >>$STORED
}

# fail_turn CODE MESSAGE: adds a fourth turn, which ends with that error.
fail_turn() {
    append turn/start '{"turn":4}'
    append turn/end '{"turn":4,"reason":{"kind":"error","error":{"code":"'$1'","message":"'"$2"'"}}}'
}

# choose PATTERN: runs the first command of `check` that matches.
choose() {
    sessionfs check >offered || [ $? = 1 ]
    eval "$(grep -E -m 1 "^ +$1" offered)"
}
