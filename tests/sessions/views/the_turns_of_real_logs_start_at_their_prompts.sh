# needs: fuse harness jq
for release in $(installed 0.1.2rc1 0.1.5rc1 0.2.1rc2); do
    add_recording --harness $release
    sessionfs mount --read-only "$MNT"
    for log in "$MNT"/sessions/*/*/*.jsonl; do cat "${log/\/mnt\/sessions//mnt/turns}"/* | cmp - "$log"; done
    is "$(head -qn 1 "$MNT/turns/$P"/000[12].jsonl | jq -r .type | uniq)" agent/inbox/spliced
    sessionfs unmount "$MNT"
    rm -r "${ROOT:?}"/*
done
