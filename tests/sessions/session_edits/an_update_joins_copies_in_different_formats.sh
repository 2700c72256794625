# needs: jq zstd
source "$PARTS/machines.sh"
for id in chat edited; do add_log $id format=3; done
two_machines
for id in chat edited; do on b add_log $id; done

# An upgrade without a new turn is nothing to take.
update a b; lacks 'takes this back' said

# A release that cannot read the new format keeps its log, and gets a twin.
go_on b chat pear
update a b --harness 0.1.5rc1 --dry-run; has 'the session chat as session-.*in another format' said

# The whole log in the new format would take back an edit.
on a sessionfs edit edited -- sed 's/question 2/question two/' >out
go_on b edited plum
update a b
has 'skipped the session edited, because it is in another format' said; is "$(prompts a edited)" '1 two 3'
has 'v4' <(log_of a chat); is "$(prompts a chat)" '1 2 3 pear'
on b sessionfs edit edited -- sed 's/question 2/question two/' >out
update a b; is "$(prompts a edited)" '1 two 3 plum'
stay_still

# An older release goes on in the older generation, which DSH on the other machine would never read.
mv "$(log_of a chat)" aside; go_on a chat apple; mv aside a/home/sessions/--tmp--/chat/session.v4.jsonl.zstd
update b a; is "$(prompts b "$(twin b)")" '1 2 3 apple'
update a b
stay_still
