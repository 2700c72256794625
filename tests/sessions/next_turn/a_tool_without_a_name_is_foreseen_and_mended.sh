# needs: harness jq zstd
add_recording --only chat
zstd -dc "$STORED" >text
number=0
for fault in '.[0].name = ""' 'del(.[0, 2].name)' '.[0].name = 1.5' '.[1] = null' '["x"]'; do
    log=broken/$((number += 1))/$P
    mkdir -p "${log%/*}"
    jq -c "(select(.type == \"request/header\").data.header.tools) |= ($fault)" text >"$log"
done
cp -r broken mended

exits 1 sessionfs check --json broken/*
is "$(jq -r '.state + " " + .problems[0].rule' out | uniq)" 'stuck request-header'
exits 0 sessionfs repair mended/*
exits 1 harness oracle --resume --strict broken/* mended/*
is "$(jq -r '.root[:6] + " " + (.stage // "runs")' out | uniq -c | xargs)" '5 broken turn 5 mended runs'
