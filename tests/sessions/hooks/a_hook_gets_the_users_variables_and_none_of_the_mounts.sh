# needs: fuse
add_log chat
variables() { grep -E '^(SESSIONFS_(DAEMON|LOG|CANARY|RECEIPT)|GLIBC_TUNABLES|MINE)' "$1" | cut -d= -f1 | sort | xargs; }
env -u GLIBC_TUNABLES MINE=1 SESSIONFS_RECEIPT=of-another-save sessionfs mount "$MNT" --pre-save 'env >pre' --post-save 'env >post'
sed -i s/answer/reply/ "$LOG"
is "$(variables pre)" 'MINE SESSIONFS_CANARY_ROOT SESSIONFS_LOG'
is "$(variables post)" 'MINE SESSIONFS_LOG SESSIONFS_RECEIPT'
sessionfs unmount "$MNT"

GLIBC_TUNABLES=glibc.malloc.hugetlb=1 sessionfs mount "$MNT" --pre-save 'env >pre'
sed -i s/reply/answer/ "$LOG"
has '^GLIBC_TUNABLES=glibc.malloc.hugetlb=1$' pre
