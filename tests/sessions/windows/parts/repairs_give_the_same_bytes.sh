source "$PARTS/wine.sh"

# Faults of the container and of the place, beside those in the rows.
project=$ROOT/--tmp--
mkdir "$ROOT/--elsewhere--"
mv "$project/misplaced" "$ROOT/--elsewhere--"
mv "$project"/misnamed/session.v{4,3}.jsonl.zstd
zstd -qd --rm "$project"/decoded/*.zstd
printf '\xFF\xFF\xFF\xFF' | dd of="$project/flipped/session.v4.jsonl.zstd" bs=1 seek=500 conv=notrunc status=none
head -c 4096 /dev/zero >>"$project/padded/session.v4.jsonl.zstd"
mv "$project"/stray/*.zstd "$project/stray.jsonl.zstd"
tree >before

same_bytes 0 repair
has '^0 healthy, [0-9]{2,} repaired, 0 left' out
exits 0 win check
cp -a "$ROOT" mended
exits 0 harness oracle mended
is "$(jq -s 'map(select(.ok and .listed)) | length' out)" "$(find mended -mindepth 2 -maxdepth 2 -type d | wc -l)"

exits 0 win undo
tree | diff before -
