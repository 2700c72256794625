# needs: jq zstd python3
source "$PARTS/machines.sh"
source "$PARTS/family.sh"
add_log chat poisoned; add_subagent helper chat
two_machines
log=$(log_of a chat)
unpack() { rm -rf "$2" && python3 -m zipfile -e "$1" "$2"; }
replace() { exits "$1" on a sessionfs import --replace "${@:2}"; }

# Support unpacks the export, mends it in another directory, and sends it back.
on a sessionfs export chat -o broken.zip >out
unpack broken.zip support
sessionfs repair support >out
sessionfs move support/sessions/*/chat /usr >out
sessionfs export support/sessions/*/chat -o mended.zip >out
before=$(files a)
replace 0 mended.zip --dry-run; has 'would import the session chat in the place of its old log' out
is "$(files a)" "$before"
replace 0 mended.zip
exits 0 on a sessionfs check; is "$(ids a | paste -sd ' ')" 'chat helper'; is "$(header "$log" .cwd)" /tmp
replace 0 mended.zip; lacks 'takes this back' out
on a sessionfs undo >out; is "$(files a)" "$before"

# The turns that were added since stay, and a change to a log that support did not touch is no obstacle.
unpack broken.zip support; sessionfs repair support >out
go_on a chat pear
on a sessionfs edit helper -- sed 's/question 1/question one/' >out
replace 0 support
exits 0 on a sessionfs check; is "$(prompts a chat) / $(prompts a helper)" '1 2 3 pear / one 2 3'
on a sessionfs undo >out

# Any other change makes the export stale.
on a sessionfs redact --from <(echo 'question 2') a/home >out
before=$(files a)
for given in mended.zip support broken.zip; do
    replace 1 $given; has ': stale: .*export the session again' err; is "$(files a)" "$before"
done

# A log without a record is judged like a save.
on a sessionfs cat chat | sed "$MEND" >bare.jsonl
head -n -8 bare.jsonl >short.jsonl; replace 1 short.jsonl; has 'events-dropped: .*add --allow-drop' err
sed 5d bare.jsonl >gap.jsonl; replace 1 gap.jsonl; has ': seq: ' err
sed '1s/"chat"/"other"/' bare.jsonl >other.jsonl; replace 1 other.jsonl; has 'nothing to replace' err
is "$(files a)" "$before"
sed 's/$/\r/' bare.jsonl >crlf.jsonl; replace 0 crlf.jsonl; cmp bare.jsonl <(zstd -dc "$log")

on a sessionfs export --anonymize chat -o anonymous.zip >out 2>err; unpack anonymous.zip anonymous
for given in anonymous.zip anonymous/sessions; do replace 1 $given; has 'this export is anonymized' err; done

# A fault that lies only in the frames is mended too.
zstd -q <bare.jsonl >"$log"; exits 1 on a sessionfs check
on a sessionfs export chat -o framed.zip >out; unpack framed.zip support; sessionfs repair support >out
replace 0 support; exits 0 on a sessionfs check

# A log that DSH has upgraded at support succeeds the old one, unless that has gone on.
on a add_log old format=3; on a sessionfs export old -o old.zip >out; unpack old.zip support
ROOT=support/sessions add_log old
cp "$(log_of a old)" v3; go_on a old plum
replace 1 support; has ': stale: ' err
stored_log old plain >upgraded.jsonl; replace 1 upgraded.jsonl; has 'events-dropped: .*in a later format' err
cp v3 "$(log_of a old)"; replace 0 support; has v4 <(log_of a old)
stored_log old format=3 plain >older.jsonl; replace 1 older.jsonl; has 'in the older format 3' err
