add_log chat
sessionfs edit chat -- sed s/answer/reply/
printf '{"entry":{"folder":"%s","number":1,"run":"1-1","unless_gone":"%s"}}\n' $STATE/history$STORED $STORED >$STATE/pending/dead
sessionfs undo; stored_log chat | cmp - $STORED; is "$(ls $STATE/pending)" ""
