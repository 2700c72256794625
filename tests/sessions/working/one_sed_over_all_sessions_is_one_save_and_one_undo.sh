# needs: jq
source "$PARTS/folder.sh"
ids=(s{01..30})
for id in "${ids[@]}"; do add_log $id; done
add_log old format=0; add_log three format=3; add_log untouched
tree >before

exits 0 sessionfs checkout work
has "^$PWD/work/sessions/--tmp--/old/session.jsonl  .* \(old\)$" out; is "$(wc -l <out)" 33
is "$(stat -c %a work "$(file_of old)" | xargs)" '700 600'
is_in_step old three s01
exits 0 sessionfs diff work; is "$(cat out)" ""
exits 0 sessionfs save work; has '^0 files saved, 0 left$' out

sed -i 's/question 2/riddle 2/' work/sessions/*/{s??,old,three}/*.jsonl
exits 0 sessionfs save --dry-run work; has '^32 files would be saved' out
tree | cmp - before
(ulimit -n 256; exits 0 sessionfs save --json work)
is "$(jq -r .status out | uniq -c | xargs)" '32 saved'
is "$(sessionfs grep -l 'riddle 2' | wc -l)" 32
is_in_step "${ids[@]}" old three
exits 0 sessionfs check
is "$(sessionfs history --json | jq -r .run | uniq -c | awk '{ print $1 }')" 32
for kept in "$STATE/history$ROOT"/*/*/*; do (cd "$kept" && sha256sum --quiet -c SHA256SUMS); done
is "$(ls -A $STATE/pending)" ""
exits 0 sessionfs save work; has '^0 files saved' out

sessionfs undo >/dev/null
tree | cmp - before
exits 2 sessionfs undo
