# needs: jq zstd python3
source "$PARTS/machines.sh"
source "$PARTS/export.sh"
source "$PARTS/family.sh"
add_log chat; add_subagent early chat
two_machines

# Machine b forks, starts a subagent and attaches files, while machine a goes on too.
go_on a chat apple
fork=$(on b sessionfs fork chat 2>/dev/null)
on b add_subagent late chat
turn_rows b chat berry | sed 's/"ask-[0-9a-f]*/"user-1/' >rows; with_attachments rows
sed 's/user-1/ask-berry/' rows | append b chat
for place in "image objects/${IMAGE:0:2}/$IMAGE" "notes file-objects/${NOTES:0:2}/$NOTES" "notes files/${NOTES:0:2}/$NOTES/notes.txt"; do
    install -D -m 600 "${place% *}" "b/home/attachments/v1/${place#* }"
done

update a b
twin=$(twin a | grep -v "$fork")
is "$(prompts a "$twin")" '1 2 3 berry'
is "$(header "$(log_of a late)" .parentSession)" "$twin"
is "$(header "$(log_of a early)" .parentSession)" chat
diff -r a/home/attachments b/home/attachments
update b a
is "$(ids a | wc -l) $(ids b | wc -l)" '5 5'
stay_still

# The undo of an update takes away the attachments that only its new rows name.
mkdir -p c/home; cp -a "$ROOT" c/home; before=$(files c)
update c b --dry-run; lacks 'error|missing' said
update c b; is "$(prompts c chat)" '1 2 3 berry'; diff -r c/home/attachments b/home/attachments
on c sessionfs undo >out; is "$(files c)" "$before"

# An update that adds only attachments is a run of its own, so its undo leaves the run before it alone.
update c b; rm -r c/home/attachments
update c b; has 'imported 3 attachments' said
on c sessionfs undo >out; is "$(prompts c chat)" '1 2 3 berry'

# A fork and a subagent are updated like any session.
go_on a "$fork" cherry; go_on a late date
update b a
is "$(prompts b "$fork") / $(prompts b late)" '1 2 3 cherry / 1 2 3 date'
stay_still
