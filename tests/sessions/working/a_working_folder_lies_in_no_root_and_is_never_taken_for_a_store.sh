source "$PARTS/folder.sh"
add_log chat
tree >before
ln -s $ROOT link; mkdir -p full $CODEX_HOME/sessions; touch full/notes
for folder in $ROOT $ROOT/work $ROOT/--tmp--/chat/a/b/c/d/e link/work $DSH_HOME $CODEX_HOME/sessions/work full full/notes; do
    exits 2 sessionfs checkout $folder
done
mkdir empty; exits 2 sessionfs checkout work empty; test ! -e work
exits 2 sessionfs save full; has 'not a working folder' err
tree | cmp - before; is "$(ls -A $ROOT)" --tmp--

mkdir -p above/work; exits 0 sessionfs checkout above/work; is "$(stat -c %a above/work)" 700
exits 2 sessionfs checkout above/work/sessions/inner
file=above/work/sessions/--tmp--/chat/session.v4.jsonl
sed -i 3d $file; tree above >edited
for place in above/work above/work/sessions $file; do
    for command in check repair ls quarantine undo 'checkout other'; do
        exits 2 sessionfs $command $place; has 'working folder' err
    done
done
exits 2 sessionfs edit $file -- cat; has 'working folder' err
exits 2 sessionfs --root above/work check
exits 2 sessionfs repair above
for command in show diff; do exits 0 env -C above/work/sessions sessionfs $command chat; done
cp -a $ROOT above/copy; exits 0 sessionfs check above
rm -r above/copy; tree above | cmp - edited

# A record that was tampered with leads nowhere.
sed -i 's|"name":"--tmp--|"name":"../../..|' above/work/.sessionfs-checkout/record
exits 2 sessionfs checkout above/work; has 'record of this working folder' err
