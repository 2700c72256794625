# needs: flock
source "$PARTS/folder.sh"
add_log chat
long=$(seq -s ' ' 20000)
printf 's/question 3/%s/\n' "$long" >script; sessionfs edit chat -- sed -f script
sessionfs checkout work &>/dev/null
file=$(file_of chat)
sed -i 's/question 1/riddle \\u001b[2J 1/; s/ 700 / seven hundred /; s/ 15000 / /' $file
snapshot edited 1 sessionfs diff work; mv out planned

# The rows that an open session has gained are not missing from its file.
grow chat
exits 1 flock $ROOT/--tmp--/chat/session.lock sessionfs diff work
diff <(tail -n +2 planned) <(tail -n +2 out)

sessionfs save work
stored_log chat turns=5 from_frame=9 >>$STORED
exits 1 sessionfs diff chat; has ': save by sessionfs save work$' out
diff <(tail -n +2 planned) <(tail -n +2 out)

sessionfs checkout work &>/dev/null
sed -i '/"user\/message".*question 2/d' $file
snapshot deleted 1 sessionfs diff --repair work
stored_log chat turns=6 from_frame=11 >>$STORED
exits 1 sessionfs diff work; is "$(grep -c ': deleted$' out)" 1; has ': seq: ' err

add_log other; exits 0 sessionfs diff other; is "$(cat out)" ""
exits 2 sessionfs diff nothing-like-it
sessionfs prune --older-than 0s; exits 2 sessionfs diff chat; has 'no longer kept' err
