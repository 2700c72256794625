# needs: harness harness-0.1.5rc1 jq zstd
# time limit: 600
source "$PARTS/machines.sh"
add_recording --harness 0.1.5rc1 --only chat --only parent
two_machines

# Machine b has the newer DSH, which upgrades each session as it runs a turn. Machine a takes the upgraded logs.
harness record --rate 0 --migrate b/home/sessions >/dev/null
on a sessionfs drop chat 2 >out
before=$(files a)
update a b; has '1 new turn of the session parent, which DSH has upgraded to format 4' said
cmp <(on a sessionfs cat parent) <(on b sessionfs cat parent)
is "$(prompts a chat)" "$(prompts b chat | cut -d ' ' -f 1,3-)"
on a sessionfs undo >out; is "$(files a)" "$before"
update a b
stay_still

# Machine a hides a turn and goes on with one session, while b goes on with all.
on a sessionfs hide chat 1 >out
go_on a parent apple
harness record --rate 0 --migrate b/home/sessions >/dev/null
update a b; update b a
stay_still
harness oracle --resume --strict a/home/sessions >verdicts
is "$(jq -s 'map(select(.ok and .listed)) | length' verdicts)" 4
