add_log chat
stored_log linked poisoned >outside.jsonl.zstd
link=$ROOT/--tmp--/linked/session.v4.jsonl.zstd; mkdir $(dirname $link); ln -s $PWD/outside.jsonl.zstd $link
exits 0 sessionfs check; has 'warning: unreadable: .*symbolic link' out
exits 1 sessionfs check $link; exits 0 sessionfs repair
echo 'answer 2' >secrets; exits 1 sessionfs redact --from secrets; has "$link.*symbolic link" err
