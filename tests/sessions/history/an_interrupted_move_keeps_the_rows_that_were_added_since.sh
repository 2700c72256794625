source "$PARTS/kill.sh"
add_log chat; add_log other
killed_at 2 sessionfs move chat other /usr
use chat; stored_log chat turns=4 | tail -c +$(($(stored_log chat | wc -c) + 1)) >>$STORED; cp $STORED grown
exits 0 sessionfs history; has 'move was interrupted.*stays partly done.*grown' err
cmp grown $STORED; test -d $ROOT/--tmp--/other; sessionfs check
exits 0 sessionfs history; lacks interrupted err
sessionfs move chat other /usr; sessionfs check
