add_log chat
EDITOR='sed -i s/answer/reply/' sessionfs edit $STORED
VISUAL='sed -i s/question/query/' EDITOR=false sessionfs edit $STORED
sessionfs cat $STORED >text; has 'reply 3' text; has 'query 3' text
EDITOR=true exits 0 sessionfs edit $STORED; has unchanged out
exits 2 sessionfs edit $STORED; has 'set VISUAL or EDITOR' err
