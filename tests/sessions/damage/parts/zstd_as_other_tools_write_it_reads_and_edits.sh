zstd -q --no-check text -o logs/unchecked.jsonl.zst; zstd -q --long=27 <text >logs/long.jsonl.zst
pzstd -q -1 text -o logs/parallel.jsonl.zstd; : >logs/empty.jsonl.zst
sessionfs mount logs $MNT
sed 's/"n":50000,/"n":"x",/' text >wanted
for name in seekable sparse unchecked long parallel; do
    cmp text $MNT/sessions/$name.jsonl; cat $MNT/frames/$name.jsonl/* | cmp - text
    sed -i 's/"n":50000,/"n":"x",/' $MNT/sessions/$name.jsonl
    zstd -dc logs/$name.jsonl.zst* | cmp - wanted
done
has mine logs/sparse.jsonl.zst; lacks table logs/seekable.jsonl.zst
sed -i '2s/"n":[0-9]*/"n":0/' $MNT/frames/seekable.jsonl/000003.jsonl
exits 1 diff wanted $MNT/sessions/seekable.jsonl; is "$(grep -c '^>' out)" 1
test ! -s $MNT/sessions/empty.jsonl
echo '{}' >>$MNT/sessions/empty.jsonl; is "$(zstd -dc logs/empty.jsonl.zst)" '{}'
