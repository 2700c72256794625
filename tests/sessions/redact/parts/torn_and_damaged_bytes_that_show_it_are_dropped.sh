cp $STORED $STORED.bak
exits 0 sessionfs redact --from secrets; has 'dropped [0-9]+ unfinished or damaged bytes' out
sessionfs check $STORED; is "$(sessionfs cat $STORED | wc -l)" 11
