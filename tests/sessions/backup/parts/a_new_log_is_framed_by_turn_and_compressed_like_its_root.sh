sessionfs mount $MNT; fails cp -r backup/--tmp-- $MNT/sessions/no-project; has 'own project folder' $MNT/errors
cp -r backup/. $MNT/sessions; use chat
is "$(wc -l $FRAMES/* | awk '{print $1}' | xargs)" "1 7 6 6 20"
sessionfs undo; is "$(find $ROOT -name '*.zstd')" ""

mkdir plain; sessionfs mount --compression none plain first
cp -r backup/. first/sessions; rm -r plain/--tmp--/other
sessionfs mount plain second; cp -r backup/. second/sessions
is "$(tree plain)" "$(tree backup)"
