# needs: root setpriv
add_log chat
sessionfs edit chat -- sed s/answer/reply/; chmod -R a-w $STATE
exits 2 setpriv --bounding-set -dac_override sessionfs prune --older-than 0s
has 'cannot remove' err; lacks 'no longer be undone' out
chmod -R u+w $STATE; sessionfs undo
