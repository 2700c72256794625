# needs: fuse jq zstd python3 patch
source "$PARTS/../../views/parts/titled.sh"
invisible=$(python3 -c 'print("x".join("\u200e\u200f\u061c\u200b\u200d\u2060\ufeff\u00ad\u3164\U000e0041"))')
spelled=$(python3 -c 'print("\U0001f469\u200d\U0001f4bb \u0645\u06cc\u200c\u0631\u0648\u0645")')
titled chat "a${invisible}z"
sessionfs edit chat -- sed "s/answer 1/answer $invisible $spelled/"
sessionfs mount "$MNT"
for command in ls 'ls --json' 'show chat' 'show --json chat' 'show --markdown chat' 'grep answer' 'grep --json answer' history; do
    exits 0 sessionfs $command
    cat out err
done >printed
find "$MNT/by-name" "$MNT/transcripts" >>printed
python3 - "$invisible" "$spelled" <<'END'
import sys
printed, (invisible, spelled) = open("printed", encoding="utf-8").read(), sys.argv[1:]
assert spelled in printed and r"\u{200e}x\u{200f}x\u{61c}" in printed
assert not set(printed.replace(spelled, "")) & set(invisible) - {"x"}
END
is "$(sessionfs ls --json | jq -r .title)" "a${invisible}z"

# A patch is no text for people, and must still apply to a row that has such characters.
sessionfs edit --rules json chat -- sed "/$invisible $spelled/s/\"seq\":[0-9]*/\"seq\":99/"
sessionfs cat chat >text
exits 1 sessionfs repair --dry-run chat
has "$invisible" out
patch text out
