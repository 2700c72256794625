add_log chat
exits 0 sessionfs edit --post-save 'exit 9' $STORED -- sed s/answer/reply/; has 'warning: .*exit status: 9' err
exits 0 sessionfs edit --post-save 'sleep 100' --hook-timeout 0.2 $STORED -- sed s/reply/retort/; has 'timed out' err
sessionfs cat $STORED >text; has retort text
