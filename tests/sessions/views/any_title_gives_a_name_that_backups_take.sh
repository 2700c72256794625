# needs: fuse jq zstd rsync restic
source "$PARTS/titled.sh"
titled slashes '../../etc/passwd'
titled controls $'a\e[2J\nb'
titled long "$(printf '榅桲%.0s' {1..250})"
titled same-words-1 'Same words'
titled same-words-2 'same words'
add_log old format=0
add_log poisoned poisoned
mkdir "$ROOT/--tmp--/junk"
echo junk >"$ROOT/--tmp--/junk/session.v4.jsonl.zstd"
sessionfs mount --read-only "$MNT"

is "$(readlink -e "$MNT"/by-name/*/* | sort -u | wc -l)" 8
ls "$MNT/by-name/tmp" >names
has -etc-passwd- names
has -榅桲榅桲 names
lacks '[[:cntrl:]]' names

cd "$MNT"
views=(by-name transcripts turns)
rsync -a "${views[@]}" "$OLDPWD/copy" 2>"$OLDPWD/complaints"
tar -cf "$OLDPWD/copy.tar" "${views[@]}" 2>>"$OLDPWD/complaints"
export RESTIC_REPOSITORY=$OLDPWD/restic RESTIC_PASSWORD=x
restic -q init
restic -q backup "${views[@]}" 2>>"$OLDPWD/complaints"
cd "$OLDPWD"
is "$(cat complaints)" ''
for view in "${views[@]}"; do diff -r --no-dereference "$MNT/$view" "copy/$view"; done
for file in "$MNT"/transcripts/*/*; do is "$(stat -c %s "$file")" "$(wc -c < <(cat "$file"))"; done
