sent() { sessionfs show --context --full chat 2>/dev/null | grep -o 'answer [0-9]' | tr -dc '0-9'; }
for format in 0 3 4; do
    rm -rf "${ROOT:?}"/*
    add_log chat format=$format turns=5
    cp "$STORED" old
    sessionfs hide chat 1,3 >out
    cmp -n "$(wc -c <old)" old "$STORED"
    is "$(sent)" 245

    before=$(tree)
    exits 0 sessionfs hide chat 3
    has 'nothing to hide' out
    is "$(tree)" "$before"

    # The notes lie in the lines of turn 5.
    sessionfs drop chat last >out
    is "$(sent)" 24
    sessionfs hide chat 2 >out
    is "$(sent)" 4
    is "$(sessionfs show --context --full chat | grep -c 'has taken a part')" 1
    exits 1 sessionfs hide chat 4
    has nothing-left err
    sessionfs check >out
done
