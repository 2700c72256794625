add_log chat poisoned
sessionfs edit --rules json chat -- sed 's/answer 3/answer \\ud83c/' >out
exits 0 sessionfs drop chat 1
has 'it still has 1 error' err
sessionfs drop chat 1 >out
sessionfs check >out
