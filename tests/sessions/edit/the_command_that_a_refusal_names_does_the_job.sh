# needs: fuse
add_log chat
tree >original; sessionfs mount $MNT; mkdir 'new place'
# helps SCRIPT NAME: `edit` and the mount refuse the script and name that command, which leaves a sound root.
helps() {
    for way in edit mount; do
        if [ $way = edit ]; then exits 1 sessionfs edit $STORED -- sed "$1"; else fails sed -i "$1" $LOG; tail -n 1 $MNT/errors >err; fi
        lacks 'sessionfs repair' err; tree | cmp - original
        command=$(grep -o '`sessionfs [^`]*`' err | tr -d '`'); is "$(echo "$command" | grep -c "^sessionfs $2")" 1
        eval "$command"; fails cmp original <(tree)
        if [ "$2" != quarantine ]; then sessionfs check; sessionfs cat $ROOT/*/chat >result; fi
        sessionfs undo; tree | cmp - original
    done
}
helps 11d "drop $STORED 2"; lacks 'question 2' result; has 'question 3' result
helps 9,14d "drop $STORED 2"
helps '9,$d' "drop $STORED 2-3"
helps '2,$d' 'edit --allow-drop'; is "$(wc -l <result)" 1
helps d quarantine
helps '8a {"type":"my/note","seq":7,"time":1,"ignorable":true,"data":{}}' 'edit --repair'; has my/note result
helps "1s|\"/tmp\"|\"$PWD/new place\"|" move
helps '1s/"chat"/"copy"/' fork

# A repaired save that a hook refuses is not left half done.
exits 1 sessionfs edit --repair --pre-save false $STORED -- sed 11d; has ': pre-save: ' err; tree | cmp - original
