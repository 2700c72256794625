# needs: fuse
add_log chat
sessionfs mount $MNT
for file in $LOG $MNT/turns/$P/0003.jsonl $FRAMES/000006.jsonl; do
    for script in 's/"assistant-3"/"mine"/' 's/(question|answer) 3/other words/; s/"time":1/"time":2/'; do
        cp $LOG before; sed -i -E "$script" $file; fails cmp -s before $LOG; sessionfs undo; eventually cmp before $LOG
    done
done
sed -i 's/"assistant-3"/"mine"/; s/answer 3/other words/' $LOG
sed -i 's/"user-3"/"yours"/' $LOG

# Missing ids can be given, and the only message of a turn can get another.
sessionfs edit --rules json $STORED -- sed -E 's/,?"id":"(mine|yours)",?/,/; s/\{,/{/'; exits 1 sessionfs check
sessionfs edit $STORED -- sed -E '17s/"data":\{/&"id":"a",/; 18s/"message":\{/&"id":"b",/'; sessionfs check
sessionfs edit --allow-drop $STORED -- head -n 17
sessionfs edit $STORED -- sed 's/"id":"a"/"id":"c"/'; has saved <(sessionfs edit $STORED -- sed 's/question 3/what/')
