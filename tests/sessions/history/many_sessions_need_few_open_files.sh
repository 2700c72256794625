# needs: flock
# time limit: 300
for n in $(seq 100); do add_log "s$n" turns=1; touch "$ROOT/--tmp--/s$n/session.lock"; done
mkdir work; cp -r "$ROOT/--tmp--" backup; tree >original; echo 'question 1' >secrets
limited() { (ulimit -n 80 && sessionfs "$@" >/dev/null); }

# The locks of the last sessions are not held during the move, but they count.
exits 1 flock "$ROOT/--tmp--/s99/session.lock" sessionfs quarantine "$ROOT/--tmp--"; has busy err
limited quarantine "$ROOT/--tmp--"; is "$(tree)" ""
limited import backup; limited undo; limited undo; tree | cmp - original
limited move "$ROOT/--tmp--" work; limited undo; tree | cmp - original
mv "$ROOT/--tmp--" "$ROOT/--lost--"
limited repair --cwd work
limited redact --from secrets
