# needs: fuse
add_log chat
stored_log chat turns=4 from_frame=7 >next-turn; echo 'answer 1' >secret
sessionfs mount $MNT
note='8a {"type":"my/note","seq":7,"time":1,"ignorable":true,"data":{}}'
# refuse WAY: a text with a row more is refused. $COMMAND is what the refusal suggests, and $KEPT its text.
refuse() {
    case $1 in
        edit) exits 1 sessionfs edit $STORED -- sed "$note" ;;
        sed) fails sed -i "$note" $LOG; tail -n 1 $MNT/errors >err ;;
        cp) sessionfs cat $STORED | sed "$note" >text; fails cp text $LOG; tail -n 1 $MNT/errors >err ;;
    esac
    COMMAND=$(grep -o '`sessionfs edit --repair [^`]*`' err | tr -d '`'); KEPT=${COMMAND##* }
}
is_stale() { cp $STORED before; exits 1 "$@"; has ': stale: ' err; cmp before $STORED; }
grow() { cat next-turn >>$STORED; }
edit() { sessionfs edit $STORED -- sed 's/answer 2/a later edit/'; }
redact() { sessionfs redact --from secret; }

for way in edit sed cp; do
    for change in edit grow redact; do
        add_log chat; sessionfs unmount $MNT; sessionfs mount $MNT
        refuse $way; $change
        is_stale $COMMAND; is_stale $COMMAND --allow-drop
        is_stale sessionfs edit --repair $STORED --from $MNT/rejected/$P/${KEPT##*/}
    done
    # It is taken again once the log is as it was, also after it has been corrected.
    add_log chat; sessionfs unmount $MNT; sessionfs mount $MNT
    refuse $way; edit; sessionfs undo; sed -i 's|my/note|my/memo|' $KEPT
    $COMMAND; has my/memo <(sessionfs cat $STORED)
done

# The base is what the writer read, and not what the log was when the text was refused.
add_log chat
exits 1 sessionfs edit $STORED -- sh -c "sed s/question/request/; sessionfs edit $STORED -- sed s/answer/reply/ >&2"
is_stale sessionfs edit $STORED --from "$(grep -o "$STATE/rejected/.*" err)"

# The text of one turn is not the log's.
sessionfs unmount $MNT; sessionfs mount $MNT
fails sed -i 2d $MNT/turns/$P/0003.jsonl; KEPT=$(tail -n 1 $MNT/errors | grep -o "$STATE/rejected/[^)]*")
exits 1 sessionfs edit --repair --allow-drop $STORED --from $KEPT; has 'one turn or frame' err

# Older releases kept a text without its base.
add_log chat; refuse edit; rm ${KEPT%/*}/.*.base; touch -d '1 second' $KEPT
$COMMAND; sessionfs undo
touch $KEPT; sleep 0.02; edit; touch -d yesterday $STORED; is_stale $COMMAND
sessionfs undo; grow; is_stale $COMMAND

# A base goes with its text.
for _ in 1 2 3; do exits 1 sessionfs edit --keep 1 $STORED -- sed 3d; done
is "$(find $STATE/rejected -name '.*.base' | wc -l)" 1
sessionfs prune --older-than 0s; is "$(find $STATE/rejected -type f)" ""
