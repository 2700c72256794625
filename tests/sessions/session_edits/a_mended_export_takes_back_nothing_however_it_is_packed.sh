# needs: jq zstd python3
source "$PARTS/machines.sh"
add_log chat; add_log other
two_machines
replace() { exits "$1" on a sessionfs import --replace "${@:2}"; }

# send ID FOLDER unpacks an export of that session there, and changes its first answer.
send() {
    rm -rf "$2"
    on a sessionfs export "$1" -o sent.zip >out 2>err
    python3 -m zipfile -e sent.zip "$2"
    sessionfs edit "$2"/sessions/*/"$1" -- sed 's/answer 1/a mended answer/' >out
}

# The record of an export counts in a folder above it too, and in a zip of several exports.
send chat inbox/monday/one; send other inbox/monday/two
python3 -m zipfile -c both.zip inbox
for id in chat other; do on a sessionfs edit $id -- sed 's/question 3/question three/' >out 2>err; done
before=$(files a)
for given in inbox inbox/monday both.zip; do
    replace 1 $given; is "$(grep -c ': stale: ' err)" 2; is "$(files a)" "$before"
done

# A redacted secret does not come back in a log that has no record.
on a sessionfs cat chat >bare.jsonl
on a sessionfs redact --from <(echo 'question 2') a/home >out
replace 1 bare.jsonl; has 'holds a secret that was redacted here' err
exits 1 on a sessionfs grep --all 'question 2'

# Rows that were added on both sides do not fit together, and the mended log is not to blame.
send chat support; sessionfs hide support/sessions/*/chat 3 >out
go_on a chat retry
replace 1 support; has 'has grown since the export.*export the session again' err

# An export that was unpacked as a home goes on as one. Its old record does not stand in the way.
on a sessionfs export other -o home.zip >out 2>err
rm -r a; python3 -m zipfile -e home.zip a/home
go_on a other pear
send other support; sessionfs export support/sessions/*/other -o mended.zip >out
go_on a other plum
replace 0 mended.zip; is "$(prompts a other)" '1 [REDACTED] three pear plum'
exits 0 on a sessionfs grep 'a mended answer'
replace 0 mended.zip; lacks 'takes this back' out
