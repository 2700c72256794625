# One run that moves a session and changes two logs, with the root's sums before and after it.
add_log a-moved; mkdir $ROOT/--elsewhere--; mv $ROOT/--tmp--/a-moved $ROOT/--elsewhere--
add_log b poisoned
add_log chat poisoned
tree >broken; sessionfs repair >/dev/null; tree >mended
