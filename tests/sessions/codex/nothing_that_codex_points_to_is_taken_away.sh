# needs: codex jq python3 fuse rsync
source "$PARTS/home.sh"
record plain
parent=$(rollout parent)
fails sessionfs quarantine $parent; has "quarantine $(rollout fork)" err

sessionfs edit "$(rollout chat)" -- sed s/goodbye/bye/
echo 'a later turn' | harness codex-oracle hold --id "$(id chat)" $CODEX_HOME
fails sessionfs undo --allow-drop $CODEX_HOME; has ': offsets: ' err

# A backup and a restore keep the padding.
sessionfs edit $parent -- sed 's/first question/1st/; /"type":"reasoning"/d'
tree $CODEX_HOME/sessions >before
sessionfs mount $CODEX_HOME/sessions $MNT; rsync -a $MNT/sessions/ backup; sessionfs unmount $MNT
rm -r $CODEX_HOME/sessions/*
sessionfs mount $CODEX_HOME/sessions $MNT; rsync -a backup/ $MNT/sessions
tree $CODEX_HOME/sessions | cmp - before
judge after fork
