# needs: windows
# time limit: 300
source "$PARTS/wine.sh"
source "$REPOSITORY/tests/sessions/working/parts/folder.sh"
build_helper
ids=(s{1..9})
for id in chat grown open "${ids[@]}"; do add_log $id; done
exits 2 win mount 'C:\mnt'; has 'sessionfs checkout' err
exits 2 win checkout "${WIN_ROOT^^}\\work"; has 'may not overlap' err

exits 0 win checkout 'C:\work'; has '^C:\\work\\sessions\\--tmp--\\chat\\session.v4.jsonl ' out
ln -s "$WINEPREFIX/drive_c/work" work
is_in_step chat
exits 2 win check 'c:\WORK'; has 'working folder' err

# Notepad adds a byte order mark and CRLF.
sed -i 's/question 1/riddle 1/; 1s/^/\xef\xbb\xbf/; s/$/\r/' work/sessions/*/*/*.jsonl
grow grown
tree >before
exits 1 win diff 'C:\work'; has '^turn 1, line [0-9]+, user/message: ' out; has '\+ "riddle 1"' out

name=$(printf %s "${WIN_ROOT,,}\\--tmp--\\open\\session.lock" | sha256sum | cut -c 1-64)
hold semaphore "Local\\dsh-session-lock-$name"
exits 1 win save 'C:\work'; has '^11 files saved, 1 left' out; has 'open.*: busy: ' err
let_go
is_in_step chat grown "${ids[@]}"; has 'riddle 1' "$(file_of grown)"; has 'question 4' "$(file_of grown)"
exits 0 sessionfs check
exits 1 win diff chat; has 'riddle 1' out
exits 0 win undo; tree | diff before -

echo 'question 2' >list
exits 0 win redact --from list
exits 1 grep -r 'question 2' work/
