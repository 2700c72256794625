# needs: strace
source "$PARTS/folder.sh"
for id in s{01..48}; do add_log $id turns=1; done
records=$DSH_HOME/storages/session_projcache/sessions
mkdir -p $records; for id in s{01..48}; do echo '{}' >$records/$id.json; done
sessionfs checkout work &>/dev/null
sed -i 's/question 1/riddle 1/' work/sessions/*/*/*.jsonl
exits 0 strace -f -o calls -e trace=fsync,fdatasync,syncfs sessionfs save work; has '^48 files saved' out
is "$(wc -l <err)" 1; has 'restart DSH' err
# Only these filesystems are synced as a whole. Alone, each commit syncs more than ten times.
case $(stat -f -c %T .) in ext2/ext3 | xfs | btrfs) test "$(grep -c 'sync.*(' calls)" -lt $((48 * 6)) ;; esac

sed -i 's/riddle 1/puzzle 1/' work/sessions/*/s0?/*.jsonl
exits 1 sessionfs save work --pre-save 'mkdir busy && sleep 0.02 && rmdir busy && [ "${SESSIONFS_LOG#*/s03/}" = "$SESSIONFS_LOG" ]'
has '^8 files saved, 1 left' out; has '/s03/.*: pre-save: ' err
