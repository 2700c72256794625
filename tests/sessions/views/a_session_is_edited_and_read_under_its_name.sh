# needs: fuse jq zstd
source "$PARTS/titled.sh"
titled chat 'Quince harvest'
sessionfs mount "$MNT"
name=tmp/2023-11-14-Quince-harvest-chat
is "$(readlink "$MNT/by-name/$name")" ../../sessions/--tmp--/chat
sessionfs show --markdown "$STORED" | cmp - "$MNT/transcripts/$name.md"

sed -i 's/answer 2/forty "kilos"/; s/forty "kilos"/forty \\"kilos\\"/' "$MNT/by-name/$name"/session.v4.jsonl
is "$(grep -ril 'FORTY "kilos"' "$MNT/transcripts")" "$MNT/transcripts/$name.md"
for path in "by-name/$name" "transcripts/$name.md" "turns/$P"; do
    sessionfs cat "$MNT/$path" | cmp - "$LOG"
done

sed -i 's/Quince harvest/Pears/' "$LOG"
is "$(ls "$MNT/by-name/tmp")" 2023-11-14-Pears-chat
fails rm "$MNT"/by-name/tmp/*
fails tee "$MNT"/transcripts/tmp/*.md </dev/null
fails mkdir "$MNT/by-name/new"
