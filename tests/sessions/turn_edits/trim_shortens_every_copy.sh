# needs: jq python3 zstd
source "$PARTS/tangled.sh"
for format in 0 3 4; do
    add_tangled $format
    cp text old
    before=$(tree)
    exits 0 sessionfs trim chat --over 4K
    sessionfs cat chat >new
    has "trimmed 2 texts in 6 rows, which saves $(($(wc -c <old) - $(wc -c <new))) of $(wc -c <old) bytes" out
    exits 1 diff old new
    is "$(grep -c '^>' out)" 6
    lacks 'line 1000 of|( pasted){600}' new
    has 'line 0 of the output.*sessionfs trimmed about [0-9]+ bytes.*line 1999 of the output' new
    is "$(rows agent/inbox/spliced '.data.inserted[] | select(.id == "prompt-2")')" "$(rows user/message '.data | select(.id == "prompt-2")')"
    sessionfs check >out
    exits 0 sessionfs trim chat --over 4K
    has 'nothing to trim' out
    sessionfs undo >out
    is "$(tree)" "$before"
done

exits 0 sessionfs trim chat --images --over 1M
has '0 texts and 1 image' out
sessionfs cat chat >new
lacks 'attachmentId' new
is "$(grep -c 'removed the image barn.png' new)" 2
sessionfs check >out
