# needs: codex jq python3 fuse
source "$PARTS/home.sh"
record plain
chat=$(rollout chat); echo sk-demo-0123456789 >secrets
sessionfs mount $CODEX_HOME/sessions $MNT
mkfifo prompts
harness codex-oracle hold --id "$(id chat)" $CODEX_HOME <prompts >turns &
exec 3>prompts
eventually has '"turn": 0' turns

exits 1 sessionfs edit $chat -- sed s/goodbye/bye/; has ': busy: ' err
fails sed -i s/goodbye/bye/ $MNT/${chat#"$CODEX_HOME"/}; has 'busy' err
exits 1 sessionfs redact --from secrets $chat; has ': busy: ' err
fails sessionfs quarantine $chat; has ': busy: ' err
fails sessionfs quarantine "$(dirname $chat)"
sessionfs edit "$(rollout tools)" -- sed 's/look around/look/'
test ! -e "$CODEX_HOME/thread-writer-locks/$(id tools).lock"

echo 'a later turn' >&3; exec 3>&-; wait $!
sessionfs edit $chat -- sed s/goodbye/bye/
judge after chat; has 'a later turn' after; lacks goodbye after
