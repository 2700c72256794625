sessionfs edit $STORED -- sed s/done/finished/
sessionfs edit $STORED -- sed "s/$(cat secrets)/x/"
exits 0 sessionfs redact --from secrets
sessionfs undo; sessionfs undo
sessionfs cat $STORED >text; has 'use \[REDACTED\]' text; has '"done"' text
