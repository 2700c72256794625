# needs: fuse nano tmux
add_log chat
sessionfs mount $MNT; tree >before
terminal() { tmux -S $PWD/socket "$@"; }
trap 'terminal kill-server' EXIT
shows() { terminal capture-pane -p >screen && has "$1" screen; }
terminal new-session -d -x 200 "nano -I +13,1 $LOG"
eventually shows 'Read 20 lines'
terminal send-keys x C-s
eventually shows 'Bad message'
tree | cmp - before
terminal send-keys BSpace Right '"ignorable":true,' C-s
eventually shows 'Wrote 20 lines'
sessionfs cat $STORED | sed -n 13p >row; has '^\{"ignorable":true,"type"' row
