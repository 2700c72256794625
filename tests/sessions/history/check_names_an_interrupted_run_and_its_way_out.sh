source "$PARTS/kill.sh"
add_log chat; add_log other; tree >original
killed_at 2 sessionfs move chat other /usr; tree >half
exits 1 sessionfs check; has 'the move was interrupted.*to take it back' err; tree | cmp - half
hinted; tree | cmp - original; exits 0 sessionfs check

sessionfs move chat other /usr
killed_at 2 sessionfs undo
exits 1 sessionfs check; has 'the undo was interrupted.*to finish it' err
hinted; tree | cmp - original; exits 0 sessionfs check

# This one had changed nothing, so an undo would take back the run before it.
killed_at 1 sessionfs move chat other /usr
exits 0 sessionfs check; lacks interrupted err
