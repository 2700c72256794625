# The folder `empty`, mounted at `restored`, now holds what the root does, and the tools wrote nothing to `err`.
is "$(cat err restored/errors)" ""
diff -r $MNT/sessions restored/sessions
files() { (cd $1; find . -type f -printf '%p %m %U %T@\n' | sort); }
is "$(files empty)" "$(files $ROOT)"
verdicts() { (harness oracle $1 || true) | jq -c '[.id, .ok, .events, .listed, .list_error]'; }
is "$(verdicts empty)" "$(verdicts $ROOT)"
