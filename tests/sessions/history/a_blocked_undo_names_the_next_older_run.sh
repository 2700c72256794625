source "$PARTS/kill.sh"
for id in chat gone secret; do add_log $id; sessionfs edit $id -- sed "s/answer 1/the-password-of-$id/"; done
rm -r $ROOT/--tmp--/gone
exits 1 sessionfs undo $ROOT/--tmp--/gone; lacks 'older' err
sessionfs redact --from - <<<the-password-of-secret
exits 1 sessionfs undo; has 'redaction cannot be undone.*sessionfs undo .*/chat/' err
hinted; stored_log chat | cmp - $STORED
