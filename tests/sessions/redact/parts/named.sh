# named FILE PATTERN [PATH…]: with a secret in the log and without, redact exits 1 and says PATTERN of FILE alone.
echo 'plum-Ladder  "4096"-quince' >secrets
named() {
    add_log chat
    sessionfs edit $STORED -- sed 's/answer 2/plum-Ladder  \\"4096\\"-quince/'
    for _ in with without; do
        exits 1 sessionfs redact --from secrets "${@:3}"
        has "$1: .*$2" err; has ' 1 left for you to deal with' out
        lacks 'gone already' err; lacks plum err
    done
}
