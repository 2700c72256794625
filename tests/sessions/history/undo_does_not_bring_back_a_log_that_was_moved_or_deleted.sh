add_log chat
sessionfs edit $STORED -- sed s/answer/reply/
mkdir $ROOT/--other--; mv $ROOT/--tmp--/chat $ROOT/--other--; tree >moved
exits 1 sessionfs undo; has 'moved or deleted.*--other--/chat' err
exits 1 sessionfs undo --allow-drop; tree | cmp - moved; test ! -e $ROOT/--tmp--/chat

mv $ROOT/--other--/chat away
exits 1 sessionfs undo; has '0001.jsonl.zstd' err; is "$(tree)" ""
mv away $ROOT/--tmp--/chat; sessionfs undo; stored_log chat | cmp - $STORED
