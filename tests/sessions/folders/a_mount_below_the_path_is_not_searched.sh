# needs: fuse
add_log chat
sessionfs mount "$MNT"
exits 0 sessionfs check "$PWD"
has '^Checked 1 log .*1 healthy, 0 broken\. ' out
