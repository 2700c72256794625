# needs: codex jq python3 fuse
source "$PARTS/home.sh"
record compressed
resume() { echo 'a later turn' | harness codex-oracle hold --id "$(id $1)" $CODEX_HOME >/dev/null; }
export -f resume id harness

exits 1 sessionfs edit --allow-drop "$(rollout chat)" -- bash -c 'sed s/goodbye/bye/; resume chat'; has ': stale: ' err

sessionfs mount --allow-drop $CODEX_HOME/sessions $MNT
tools=$(rollout tools); shown=$MNT/${tools#"$CODEX_HOME"/}; shown=${shown%.zst}
fails python3 -c 'import os, subprocess, sys
text = open(sys.argv[1]).read()
subprocess.run(["bash", "-c", "resume tools"], check=True)
with open(sys.argv[1] + "~", "w") as new: new.write(text.replace("look around", "look"))
os.rename(sys.argv[1] + "~", sys.argv[1])' $shown
has 'Stale' err; rm $shown~

parent=$(rollout parent)
sessionfs edit $parent -- sed 's/second question/2nd/'; cp $parent twin
resume parent
fails sessionfs undo $CODEX_HOME; test ! -e $parent

# With both files there, the plain one is the thread.
cp twin $parent
fails sessionfs undo $CODEX_HOME; cmp twin $parent
exits 1 sessionfs edit $parent -- sed 's/2nd/2/'; has ': stale: ' err
shown=$MNT/${parent#"$CODEX_HOME"/}; has 'a later turn' ${shown%.zst}

judge after chat tools parent; is "$(grep -c '"a later turn"' after)" 3
