add_log chat
echo 'question 2' >secrets
exec 9>"${STORED%/*}/session.lock"
flock 9
fails sessionfs redact --from secrets --dry-run
cat out err >all
has 'busy|open' all; lacks 'would redact [1-9]' all
