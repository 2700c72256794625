# needs: zstd python3
add_log chat
tar -C $ROOT -cf all.tar .; gzip -k all.tar; zstd -q all.tar; python3 -m zipfile -c all.zip $STORED
for archive in all.tar all.tar.gz all.tar.zst all.zip; do
    cp $archive before
    for command in cat show check repair; do
        fails sessionfs $command $archive; cat out err >both; has 'archive, not a log' both; test "$(wc -l <both)" -lt 12
    done
    exits 2 sessionfs edit $archive -- cat; cmp before $archive
done
printf '\0\5\26\7\0\2\0\0Mac OS X' >._session.jsonl.zstd
exits 2 sessionfs cat ._session.jsonl.zstd; has macOS err
