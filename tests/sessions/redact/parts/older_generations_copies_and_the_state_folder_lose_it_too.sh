use chat
cp $STORED $STORED.bak; sessionfs cat $STORED >$ROOT/decoded.txt
sessionfs edit $STORED -- sed 's/welcome/hello/'
sessionfs edit $STORED -- sed "s/hello, $(sed 's/-/\\-/g' secrets)/hello/"
fails sessionfs edit $STORED -- sh -c 'sed 3d | head -c -1'
fails sessionfs edit $STORED -- jq 'select(.seq != 1)'
sessionfs quarantine $ROOT/*/spare
exits 0 sessionfs redact --from - <secrets
(cd $STATE/history/$STORED && sha256sum -c SHA256SUMS && ls 0001.jsonl.zstd 0002.jsonl.zstd)
has 'I will use .REDACTED' $STATE/rejected/$STORED/0001.jsonl
jq -j '.data.stream[]? | (.texts[]?, .chunk.text // "")' $STATE/rejected/$STORED/0002.jsonl >pieces
is "$(cat pieces)" 'I will use [REDACTED].'
sessionfs history >receipts; lacks Ladder receipts; has s/welcome/hello receipts
sessionfs undo $ROOT/--tmp--/spare; sessionfs check $ROOT/*/spare
