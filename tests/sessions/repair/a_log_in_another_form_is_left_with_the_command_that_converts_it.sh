# needs: zstd jq
add_log chat
sessionfs cat $STORED >text
for form in gzip 'zstd | zstd' 'iconv -t UTF-16 | zstd' 'jq -sc . | zstd'; do
    sh -c "$form" <text >$STORED; exits 1 sessionfs repair
    sh -c "$(grep -o 'through `[^`]*' out | cut -d'`' -f2)" <$STORED >converted
    mv converted $STORED; sessionfs repair >out; sessionfs cat $STORED | cmp - text
done
