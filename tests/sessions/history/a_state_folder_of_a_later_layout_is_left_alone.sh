add_log chat
mkdir -p $STATE; echo 2 >$STATE/VERSION; tree >before
fails sessionfs edit $STORED -- sed s/answer/reply/; has 'use a newer sessionfs' err
exits 2 sessionfs history
is "$(ls $STATE)" VERSION; tree | cmp - before
