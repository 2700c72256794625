# needs: fuse
add_log chat
sessionfs mount $MNT; mkdir my-work; project=$MNT/sessions/-${PWD//\//-}-my-work--; mkdir $project
# refused COMMAND WRITER…: the writer fails, and the first command that `errors` then names is run.
refused() {
    fails "${@:2}"
    tail -n 1 $MNT/errors | grep -o "\`sessionfs $1 [^\`]*" | cut -c 2- | sed 1q >suggested
    DSH_HOME=$PWD/elsewhere bash suggested
}
sessions() { sessionfs ls --json | grep -o '"cwd": *"[^"]*"' | cut -d '"' -f 4 | sort | xargs; }
folder=$(dirname $LOG); cp $LOG text
refused fork cp -r $folder $folder-2; is "$(sessions)" "/tmp /tmp"
refused move cp -r $folder $project; is "$(sessions)" "/tmp /tmp $PWD/my-work"
sed -i s/answer/reply/ text
refused import cp text $folder-2/session.v4.jsonl; is "$(sessions)" "/tmp /tmp /tmp $PWD/my-work"
rmdir $folder-2 $project/chat
refused drop sed -i '/answer 2/d' $LOG; lacks 'question 2' $LOG
refused drop sed -i '/question 3/,$d' $LOG; lacks 'question 3' $LOG
refused move mv $folder $project; is "$(sessions)" "/tmp /tmp $PWD/my-work $PWD/my-work"
refused quarantine mv $project/chat $project/chat.bak; is "$(sessions)" "/tmp /tmp $PWD/my-work"
exits 0 sessionfs check
