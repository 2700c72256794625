add_log chat format=3
sessionfs drop chat 3 >out
add_log chat turns=2
exits 0 sessionfs undo; has 'has no effect there' err
eval "$(sed -n 's/.*`\(sessionfs import [^`]*\)`.*/\1/p' err)"
has '^session-' <(sessionfs ls --json | sed -n 's/.*"id":"\([^"]*\)".*/\1/p')
is "$(sessionfs grep -l 'answer 3' | wc -l)" 1
