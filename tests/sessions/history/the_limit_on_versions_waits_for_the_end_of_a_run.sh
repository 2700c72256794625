add_log chat; add_log other
for id in chat other; do sessionfs edit $id -- sed s/answer/reply/; done
# The oldest version is always kept, and goes along with its session.
tree >before
exits 1 sessionfs move chat other /usr --keep 0 --pre-save 'case $SESSIONFS_LOG in */other/*) false ;; esac'
tree | cmp - before
sessionfs move chat other /usr --keep 0
is "$(find $STATE/history -type f -name '*.zstd' | wc -l)" 2
