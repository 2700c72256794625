(ulimit -v $((1024 * 1024)); sessionfs mount $MNT)
ls -lR $MNT >/dev/null
fails cat $MNT/sessions/bomb.jsonl; has 'File too large' err; has 'bomb.jsonl:1:1: limit: .*512 MiB' $MNT/errors
exits 1 sessionfs cat $ROOT/bomb.jsonl.zst; has '512 MiB' err
fails cp past-limit $MNT/sessions/deep.jsonl; has 'deep.jsonl:1:[0-9]+: limit: .*10,?000' $MNT/errors
cp at-limit $MNT/sessions/deep.jsonl
sed -i s/answer/reply/ $LOG
