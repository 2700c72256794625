# needs: zstd
add_log chat; add_log other
exits 0 sessionfs check chat; has 'Checked 1 log' out
follow_the_advice() { eval "$(tail -n 1 out)" >repaired; exits 0 sessionfs check chat; exits 0 sessionfs check; }

zstd -qd $ROOT/--tmp--/other/*.zstd
exits 1 sessionfs check chat; has 'DSH will not list any session' out
exits 0 sessionfs check --json chat; is "$(wc -l <out)" 1
exits 1 sessionfs check chat; follow_the_advice

mv $ROOT/--tmp--/other $ROOT/--tmp--/renamed
exits 1 sessionfs check chat; has 'header-path' out; follow_the_advice
