# needs: codex jq python3
source "$PARTS/home.sh"
record plain
chat=$(rollout chat); home=$PWD/other
mkdir $CODEX_HOME/archived_sessions; mv "$(rollout tools)" $CODEX_HOME/archived_sessions
mv $CODEX_HOME $home; mv $home/sessions disk; ln -s ../disk $home/sessions
chat=$home/${chat#"$CODEX_HOME"/}

exits 0 sessionfs check $home; has 'Checked 8 logs' out
exits 1 flock "$home/thread-writer-locks/$(id chat).lock" sessionfs edit $chat -- sed s/goodbye/bye/; has ': busy: ' err
printf '%s\n' sk-demo-0123456789 'look around' >secrets
exits 1 sessionfs redact --from secrets $home; has 'other/thread_history_1.sqlite: this database' err
cat $chat $home/archived_sessions/* >both; lacks 'sk-demo|look around' both
