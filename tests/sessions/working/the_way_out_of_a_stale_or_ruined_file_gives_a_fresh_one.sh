# needs: jq iconv
source "$PARTS/folder.sh"
add_log moved; add_log upgraded format=3
exits 0 sessionfs checkout work moved "$(stored_of upgraded)"

# start_over ID follows the advice of a save that has left the file of that session.
start_over() {
    exits 1 sessionfs save work; has 'move this file away' err
    rm "$(file_of "$1")"; cp err advice; run_suggested advice >out 2>err
    is_in_step "$1"
}

sed -i 's/question 1/riddle 1/' "$(file_of moved)"
sessionfs move moved /usr >out 2>err
start_over moved

sed -i 's/question 1/riddle 1/' "$(file_of upgraded)"
add_log upgraded
start_over upgraded

# `jq . FILE > FILE` leaves an empty file, which is no wish to remove the log.
: >"$(file_of moved)"
exits 1 sessionfs diff work; has 'the file is empty' err; is "$(cat out)" ''
start_over moved

# The diff of a refused file shows the mistake, and not the way in which the file was saved.
sessionfs cat moved >good 2>err
iconv -t UTF-16 good >"$(file_of moved)"
exits 1 sessionfs diff work; has 'UTF-16' err; is "$(cat out)" ''
sed 5d good | jq . >"$(file_of moved)"
exits 1 sessionfs diff work; has 'line 5, user/message: deleted' out; is "$(wc -l <out)" 3

# An import of the folder above does not take unsaved changes for a session.
sed 's/question 1/riddle 1/' good >"$(file_of moved)"
mkdir above; mv work above; ROOT=above/sessions add_log new
exits 0 sessionfs import above; has 'left out .*work: it is a working folder' err
exits 1 sessionfs grep riddle
