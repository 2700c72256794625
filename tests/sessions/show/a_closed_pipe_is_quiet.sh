add_log chat turns=2000
sessionfs show $STORED 2>err | head -n 1; is "$(cat err)" ""
