# needs: jq zstd
source "$PARTS/machines.sh"
for id in cut saved kept edited; do add_log $id; done
add_log split format=3
two_machines

# Turns that a save cut off stay out, though `--keep` or `prune` has removed the version that had them.
without_last_turn=(sed '/"type":"turn\/start".*"turn":3/,$d')
on a sessionfs edit kept -- sed 's/answer 1/answer one/' >out 2>err
on a sessionfs edit kept --allow-drop -- "${without_last_turn[@]}" >out 2>err
on a sessionfs edit kept --keep 1 -- sed 's/answer 2/answer two/' >out 2>err
on a sessionfs edit cut --allow-drop -- "${without_last_turn[@]}" >out 2>err
on a sessionfs checkout work saved >out 2>err
"${without_last_turn[@]}" -i work/sessions/*/saved/*.jsonl
on a sessionfs save work --allow-drop >out
# A save that cuts nothing keeps no turn out, even one that is older than the save.
go_on b edited early
on a sessionfs edit edited --allow-drop -- sed 's/answer 3/answer three/' >out 2>err
on a sessionfs prune --older-than 0s >out
update a b
for id in cut saved kept; do
    is "$(prompts a $id)" '1 2'; has "session $id; skipped the incoming turn 3, which had been dropped here" said
done
is "$(prompts a edited)" '1 2 3 early'
go_on b cut later
update a b; is "$(prompts a cut)" '1 2 later'

# A twin has the edits of the log that it started from, and an upgrade of the other copy does not take them back.
on a sessionfs edit split -- sed 's/question 1/question one/' >out 2>err
go_on a split apple; go_on b split berry
update a b; is "$(prompts a "$(twin a)")" 'one 2 3 berry'
on b add_log split; go_on b split berry cherry
update a b; has 'skipped the session split, because it is in another format' said
is "$(prompts a "$(twin a)")" 'one 2 3 berry'
