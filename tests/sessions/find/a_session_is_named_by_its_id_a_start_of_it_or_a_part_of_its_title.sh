# needs: jq zstd
source "$PARTS/logs.sh"
A=session-0c4a7e10-52b1-4d6e-9a3f-7be1d2c80a11 B=session-0c4b0000-0000-4d6e-9a3f-7be1d2c80a11
titled $A 'Quince Ernte ÜBER 榅桲'; titled $B 'Quince and chat/jam'; titled chat Medlars; titled chat2 Pears
add_log lost from_frame=1
taken() { sessionfs cat "$@" 2>err | sed -n 1p | jq -r .id; }
for name in $A ${A#session-} session-0c4a 0c4a 'ernte über' 榅桲; do is "$(taken "$name")" $A; done
is "$(cat err)" "Using \"Quince Ernte ÜBER 榅桲\" ($A)"
is "$(taken chat)" chat
exits 1 sessionfs show lost; has 'Untitled session \(lost\)' err
snapshot several 2 sessionfs show quince
snapshot none 2 sessionfs check plums
for name in '' ' ' chat/jam ./medlars chat/; do exits 2 sessionfs check "$name"; lacks Using err; done
exits 2 sessionfs undo ''

# An existing path wins, also a link to nothing.
stored_log other >medlars; is "$(taken medlars)" other; lacks Using err
ln -s nothing pears; exits 2 sessionfs cat pears; lacks Using err

sessionfs edit ernte -- sed s/answer/reply/
sessionfs history 0c4a >out; has $A out
sessionfs check --json ernte chat >out; is "$(wc -l <out)" 2
sessionfs repair ernte
exits 2 sessionfs undo chat
sessionfs undo ernte; sessionfs cat $A >out; lacks reply out

# These two do not guess.
before=$(tree); echo 'question 1' >secrets
for name in ernte 0c4a; do
    exits 2 sessionfs quarantine $name; has 'only a path or a whole id' err
    exits 2 sessionfs redact --from secrets $name; has 'only a path or a whole id' err
done
is "$(tree)" "$before"
sessionfs quarantine chat; test ! -e $ROOT/--tmp--/chat
sessionfs undo chat; is "$(tree)" "$before"

# A path that is gone but has a history is still that path.
cd $ROOT/--tmp--; mv chat pea; sessionfs quarantine pea; sessionfs undo pea; mv pea chat; cd "$OLDPWD"

mv $DSH_HOME elsewhere
exits 2 sessionfs cat chat; has 'name one with --root' err
is "$(taken --root elsewhere chat)" chat
is "$(listed .id --root elsewhere/sessions | wc -w)" 5
