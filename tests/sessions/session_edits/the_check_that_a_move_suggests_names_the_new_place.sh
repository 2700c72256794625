add_log chat
sessionfs move chat "$HOME/gone" >out 2>&1
suggested=$(sed -n 's/.*for the way out, run `\(sessionfs check .*\)`$/\1/p' out)
test -n "$suggested"
exits 1 sh -c "$suggested"
has ': cwd: ' out
