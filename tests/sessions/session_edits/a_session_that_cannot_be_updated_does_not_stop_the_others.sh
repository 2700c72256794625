# needs: jq zstd flock
source "$PARTS/machines.sh"
for id in open poisoned headless fine; do add_log $id; done
two_machines
for id in open fine; do go_on b $id pear; done
turn_rows b poisoned plum | sed '$s/"turn\/end"/"plugin\/unknown"/' | append b poisoned
echo 'no header' | zstd -q >"$(log_of b headless)"

exec 9>a/home/sessions/--tmp--/open/session.lock; flock 9
for flags in --dry-run ''; do
    exits 1 on a sessionfs import --update b/home $flags
    has '/open/.*: busy: ' err
    has '/poisoned/.*the incoming turns are skipped, because they would add this error.*repair the other copy' err
    has '/headless/.*: header: ' err
    has 'import(ed)? 1 new turn of the session fine' out
done
is "$(prompts a open) / $(prompts a poisoned) / $(prompts a fine)" '1 2 3 / 1 2 3 / 1 2 3 pear'
exits 0 on a sessionfs check

exec 9>&-
rm -r b/home/sessions/*/headless; on b sessionfs repair poisoned >out
update a b
is "$(prompts a open) / $(prompts a poisoned)" '1 2 3 pear / 1 2 3 plum'
