add_log one; add_log two
mkdir backup work; mv "$ROOT"/--tmp-- backup
# The hook kills the command once its first log is stored.
kill_it='kill -9 $PPID'
exits 137 sessionfs import backup --post-save "$kill_it"
exits 0 sessionfs import backup
is "$(cd "$ROOT" && echo */*/*.zstd | wc -w)" 2

exits 137 sessionfs move one two work --post-save "$kill_it"
exits 0 sessionfs move one two work
is "$(cd "$ROOT" && echo *work--/*/*.zstd | wc -w)" 2
exits 0 sessionfs check
