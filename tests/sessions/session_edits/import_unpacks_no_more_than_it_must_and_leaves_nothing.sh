# needs: python3 strace
source "$PARTS/export.sh"
add_log chat; mkdir temporary; export TMPDIR=$PWD/temporary
stored_log new plain | sed 's/question 1/sk-0123456789abcdef/' >log; echo sk-0123456789abcdef >secrets
pack export.zip session.v4.jsonl=log
leftovers() { grep -rl sk-0123456789abcdef "$TMPDIR" "$XDG_CACHE_HOME" "$XDG_STATE_HOME" 2>/dev/null || true; }

# claiming SIZE…: writes sizes.zip with a log for each size that its directory is to claim.
claiming() {
    python3 -c 'import sys, zipfile
with zipfile.ZipFile("sizes.zip", "w", zipfile.ZIP_DEFLATED) as archive:
    for number, size in enumerate(sys.argv[1:]):
        archive.write("log", f"subagents/{number}/session.v4.jsonl")
        archive.filelist[-1].file_size = int(size)' "$@"
}
claiming $((9 << 30)) $((9 << 30))
exits 1 strace -f -o calls -e trace=write sessionfs import sizes.zip; has 'more than 16 GiB' err; lacks '"\{..type' calls
claiming 100; exits 1 sessionfs import sizes.zip; has 'the zip cannot be read' err
claiming 1000000; exits 1 sessionfs import sizes.zip; has 'the zip cannot be read' err

# The signal comes when the log is unpacked, and about to be cleared away.
stopped_by() { strace -o /dev/null -e trace=unlinkat -e "inject=unlinkat:signal=$1:when=1" sessionfs import export.zip --dry-run; }
stopped_by TERM >out 2>err; has 'interrupted by SIGTERM' err; is "$(leftovers)" ""
exits 137 stopped_by KILL; test -n "$(leftovers)"
TMPDIR=/nonexistent exits 1 sessionfs redact --from secrets; has 'found nowhere' err; is "$(leftovers)" ""

# Without a cache folder, the system's temporary folder has to do.
touch file; XDG_CACHE_HOME=$PWD/file exits 137 stopped_by KILL; test -n "$(leftovers)"
mkdir "$TMPDIR/sessionfs-backup"; sessionfs history 2>/dev/null; is "$(ls "$TMPDIR")" sessionfs-backup
