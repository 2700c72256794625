exits 0 sessionfs redact --from secrets
head -n 1 out | grep -q 'cannot be undone'; has 'redacted 10 places in 1 file' out; has Rotate out
sessionfs check
sessionfs cat $STORED >text; has '"Please-log-in-to-the-server with \[REDACTED\]"' text
has 'login \[REDACTED\]' text
exits 1 sessionfs undo; has 'cannot be undone' err
