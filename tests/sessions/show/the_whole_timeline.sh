add_log chat
snapshot sound 0 sessionfs show $STORED
add_log chat poisoned
snapshot broken 1 sessionfs show $STORED
