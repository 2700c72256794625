add_log chat turns=2000
sessionfs cat $STORED 2>err | head -n 1 >out
is "$(cat err)" ""
