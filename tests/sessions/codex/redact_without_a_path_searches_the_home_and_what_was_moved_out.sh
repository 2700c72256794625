source "$PARTS/rollout.sh"
echo plum-Ladder-4096 >secrets
leak() { { header 1; turn 'use plum-Ladder-4096 now'; } | store_rollout 1; }
add_log chat; sessionfs edit $STORED -- sed 's/answer 2/plum-Ladder-4096/'
leak
exits 0 sessionfs redact --from secrets
has 'use \[REDACTED\] now' "$(rollout_path 1)"

# named FILE: with a secret in that file, redact names it and nothing else, and leaves it as it is.
named() {
    leak; mkdir -p "$(dirname "$1")"; cp secrets "$1"
    exits 1 sessionfs redact --from secrets
    has "^$1: .* still holds a secret" err; has ' 1 left for you to deal with' out
    cmp secrets "$1"; rm "$1"
}
named $CODEX_HOME/history.jsonl
CODEX_SQLITE_HOME=$PWD/by-variable named $PWD/by-variable/state_5.sqlite
CODEX_ROLLOUT_TRACE_ROOT=$PWD/traces named $PWD/traces/one/payloads/1.json
CODEX_TUI_SESSION_LOG_PATH=$PWD/screen.jsonl named $PWD/screen.jsonl

cat >$CODEX_HOME/config.toml <<END
"sqlite_home" = '$PWD/data bases' # on the fast disk
log_dir = "../logs"
END
echo 'sqlite_home = "~/work"' >$CODEX_HOME/work.config.toml
mkdir 'data bases'; cp secrets 'data bases/unrelated.txt'
named "$PWD/data bases/thread_history_1.sqlite"
named $HOME/logs/codex-tui.log
named $HOME/work/state_5.sqlite-wal

# Codex reads the settings of a trusted project, in each folder down to a thread's own.
mkdir -p app/.codex app/api/.codex app/api/src stranger/.codex stranger/logs
printf '[projects."%s"]\ntrust_level = "%s"\n' "$PWD/app" trusted "$PWD/stranger" untrusted >>$CODEX_HOME/config.toml
echo 'log_dir = "../logs"' | tee app/.codex/config.toml >stranger/.codex/config.toml
echo 'sqlite_home = "db"' >app/api/.codex/config.toml
cp secrets stranger/logs/notes.txt
{ header 2 | sed "s|/tmp|$PWD/app/api/src|"; turn hello; } | store_rollout 2
named $PWD/app/logs/codex-tui.log
named $PWD/app/api/.codex/db/state_5.sqlite

# A mistake on another line hides nothing, and DSH need not be installed.
sed -i '1i model = unquoted' $CODEX_HOME/config.toml
rm -r $DSH_HOME
named "$PWD/data bases/state_5.sqlite"
