# needs: jq zstd
source "$PARTS/machines.sh"
add_log chat
two_machines

# A copy that is ahead gives its rows as they are, and one that is behind gives nothing.
go_on b chat pear plum
before=$(files a)
update a b --dry-run; has 'would import 2 new turns of the session chat' said; is "$(files a)" "$before"
update b a; has 'is up to date with the session chat' said
update a b; has 'imported 2 new turns of the session chat' said
cmp <(on a sessionfs cat chat) <(on b sessionfs cat chat)
on a sessionfs undo >out; is "$(files a)" "$before"
update a b
stay_still

# A copy that was made in the middle of a turn gets the rest of that turn.
turn_rows b chat quince >rows
head -n 5 rows | append b chat; update a b
tail -n +6 rows | append b chat; update a b
cmp <(on a sessionfs cat chat) <(on b sessionfs cat chat)

# When both go on, each gets one twin, and does not take back the twin of its own copy.
shared='1 2 3 pear plum quince'
go_on a chat apple; go_on b chat berry
update a b; has 'the session chat as session-.*both copies have turns of their own' said
update b a
for machine in a b; do is "$(conversations $machine)" "$shared apple|$shared berry"; done
stay_still

# Later turns go to the copy that they continue, whichever id that has on either machine.
go_on b chat cherry; go_on b "$(twin b)" date
update a b
is "$(prompts a chat)" "$shared apple date"
is "$(prompts a "$(twin a)")" "$shared berry cherry"
stay_still

# A new machine that is given both homes gets each conversation once.
mkdir -p c/home/sessions
exits 0 on c sessionfs import --update a/home b/home
is "$(conversations c)" "$(conversations a)"

# A session that has moved here stays where it is.
mkdir elsewhere; on a sessionfs move chat elsewhere >out
go_on b "$(twin b)" elder
update a b; is "$(prompts a chat)" "$shared apple date elder"; has elsewhere <(log_of a chat)
stay_still
