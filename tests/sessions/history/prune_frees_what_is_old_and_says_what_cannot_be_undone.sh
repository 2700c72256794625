# needs: jq
add_log chat
add_log other
add_log gone
# A version is as old as the save that replaced it, whatever its mtime.
touch -d '1 year ago' $ROOT/*/*/*.zstd
sessionfs edit $STORED -- sed s/answer/reply/; fails sessionfs edit $STORED -- sed 's/{//'
sessionfs quarantine $ROOT/--tmp--/gone
tree $STATE >young; sessionfs prune --older-than 30d --quarantine; tree $STATE | cmp - young

receipt=$STATE/history/$STORED/0001.json
jq -c '.time = "2020-01-01T00:00:00Z"' $receipt >old; cp old $receipt; touch -d '40 days ago' $STATE/rejected/$STORED/*
mv $STATE/quarantine/* $STATE/quarantine/20200101T000000Z-old
sessionfs edit $ROOT/--tmp--/other -- sed s/answer/reply/; tree $STATE >before; tree >logs
exits 0 sessionfs prune --older-than 30d --dry-run; has 'would remove 1 version, 1 refused text and 0 q' out; tree $STATE | cmp - before
exits 0 sessionfs prune --older-than 30d; has 'no longer be undone' out; has "save  $STORED" out; lacks /other/ out; has --quarantine out
is "$(ls $STATE/history/$STORED)$(ls $STATE/rejected/$STORED)" 0001.json; tree | cmp - logs
exits 1 sessionfs undo $STORED; has prune err
test -n "$(ls $STATE/quarantine)"; sessionfs undo

sessionfs quarantine $ROOT/--tmp--/other
exits 0 sessionfs prune --older-than 0s --quarantine; has 'quarantine  .*/other' out; is "$(ls $STATE/quarantine)" ""
exits 1 sessionfs undo; has 'prune --quarantine' err
for age in 30 -1d 1.5d 99999999999999999999y ''; do exits 2 sessionfs prune --older-than="$age"; done
