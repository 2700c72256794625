log=$ROOT/faulty.jsonl.zst
seq 25000 | sed 's/.*/&\n{&/' | zstd -q >$log
cp $log before
for line in 1 20001 49999; do
    exits 1 sessionfs edit $log -- sed "${line}s/^/[/"
    has "zst:$line:" err
done
cmp before $log
sessionfs edit $log -- sed '49999s/^/-/'
[ "$(zstd -dc $log | sed -n 49999p)" = -25000 ]
