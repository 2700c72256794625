# needs: jq flock
source "$PARTS/family.sh"
add_log chat format=0
add_log chat
add_log other
add_subagent child chat
add_subagent grandchild child format=3
fork=$(sessionfs fork chat)
sessionfs edit chat -- sed 's/answer 1/the first answer/' >out
before=$(tree)

exits 0 sessionfs move chat '/srv/my app/' --dry-run
is "$(grep -c 'would move' out)" 3
exits 1 flock "$ROOT/--tmp--/grandchild/session.lock" sessionfs move chat /srv/app
has ': busy: ' err
# The hook refuses the last of several steps.
exits 1 sessionfs move chat /srv/app --pre-save 'case $SESSIONFS_LOG in *grandchild*) exit 1 ;; esac'
exits 2 sessionfs move chat "$ROOT/--tmp--"
is "$(tree)" "$before"

sessionfs move chat '/srv/my app/' >out
new=--srv-my~0020app--
is "$(folders)" "$new/chat $new/child $new/grandchild --tmp--/other --tmp--/$fork"
for log in "$ROOT/$new"/*/session*.zstd; do is "$(header "$log" .cwd)" '/srv/my app'; done
# That folder is not on this machine, which is all that is wrong.
exits 1 sessionfs check; is "$(grep -o ': error: [a-z-]*' out | sort -u)" ': error: cwd'
sessionfs history chat >out
has 'the first answer' out
exits 0 sessionfs move chat '/srv/my app'
has 'nothing to move' out

sessionfs undo child >out
is "$(tree)" "$before"

# A project, by its folder or by its directory, into one that has sessions.
sessionfs move other /srv/app >out
sessionfs move "$ROOT/--tmp--" /srv/app >out
is "$(ls "$ROOT")" --srv-app--
sessionfs move /srv/app . >out
is "$(header child .cwd)" "$PWD"
is "$(find "$ROOT" -mindepth 1 -maxdepth 1 | wc -l)" 1
sessionfs check >out

# What lay inside the old directory lies inside the new one.
sessionfs move grandchild "$PWD/src" >out
sessionfs edit chat -- sed "\$a {\"type\":\"working-directory/change\",\"seq\":19,\"time\":1,\"data\":{\"cwd\":\"$PWD/docs\"}}" >out
sessionfs move chat /srv/last >out
is "$(header grandchild .cwd)" /srv/last/src
is "$(sessionfs cat chat | tail -n 1 | jq -r .data.cwd)" /srv/last/docs
