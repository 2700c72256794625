# needs: jq iconv
source "$PARTS/folder.sh"
add_log chat
tree >before
sessionfs checkout work &>/dev/null
file=$(file_of chat)
sed 's/answer 2/another reply/' $file >clean; cp $file original
as_notepad() { printf '\xef\xbb\xbf'; sed 's/$/\r/' | head -c -2; }

cp clean $file; sessionfs save work; tree >wanted; is_in_step chat
for tool in as_notepad 'jq .'; do
    sessionfs undo; sessionfs checkout work
    $tool <clean >$file
    exits 0 sessionfs save work
    tree | cmp - wanted; is_in_step chat
done

sessionfs undo; sessionfs checkout work
as_notepad <original >$file
exits 0 sessionfs diff work; is "$(cat out)" ""
exits 0 sessionfs save work; has ': unchanged' out; is_in_step chat
iconv -t UTF-16 clean >$file
exits 1 sessionfs save work; has UTF-16 err
: >$file; grow chat; tree >before
exits 1 sessionfs save work; has ': events-dropped: ' err
tree | cmp - before
