# needs: fuse rsync
# The other machine's copy has the same seqs and times from turn 3 on, but other ids and words.
elsewhere='s/"(user|assistant)-([3-9])"/"their-\1-\2"/; s/(question|answer) ([3-9])/their \1 \2/'
copy() { stored_log chat format=$format turns=$1 plain | sed -E "$elsewhere" >theirs; }
refused() { fails "$@"; tail -n 1 $MNT/errors >last; has ': events-dropped: .*give way' last; cmp $STORED before; }
for format in 0 3 4; do
    rm -rf $ROOT/--tmp--; add_log chat format=$format turns=4; touch -d yesterday $STORED; cp $STORED before
    sessionfs mount $MNT
    for turns in 3 4 6; do
        copy $turns
        refused rsync -I theirs $LOG
        refused rsync -I --no-whole-file theirs $LOG
        refused rsync -I --inplace --no-whole-file theirs $LOG
        refused cp theirs $LOG
        cp theirs $LOG.new; refused mv $LOG.new $LOG; rm $LOG.new
        for flag in --keep=20 --repair --rules=json; do
            exits 1 sessionfs edit $flag $STORED --from theirs; has ': events-dropped: ' err; cmp $STORED before
        done
    done
    for file in $MNT/turns/$P/000[34].jsonl $FRAMES/00000[5-8].jsonl; do
        sed -E "$elsewhere" $file >part; refused cp part $file
    done
    # A copy that was made while the last turn ran has the same prompt, and a reply of its own.
    sed -E '/"assistant-4"/{s/"assistant-4"/"theirs"/; s/"time":1/"time":2/}' $LOG >theirs; refused cp theirs $LOG
    # Other ids alone make other turns.
    refused sed -i -E 's/"(user|assistant)-4"/"their-\1"/' $LOG
    sessionfs unmount $MNT
done

# A longer copy that has no turn of its own does not replace one either.
stored_log chat turns=3 plain >theirs
for seq in $(seq 19 30); do echo "{\"type\":\"my/note\",\"seq\":$seq,\"time\":1,\"ignorable\":true,\"data\":{}}"; done >>theirs
exits 1 sessionfs edit $STORED --from theirs; has ': events-dropped: .*last turn' err

# The last message may lie far from the end.
copy 4; cp theirs long
echo "{\"type\":\"my/note\",\"seq\":25,\"time\":1,\"ignorable\":true,\"data\":{\"text\":\"$(printf '%0200000d' 0)\"}}" | tee -a long >note
sessionfs edit $STORED -- cat - note
exits 1 sessionfs edit $STORED --from long; has ':17:1: events-dropped: .*give way' err
sessionfs undo

# Both ways out work.
exits 1 sessionfs edit $STORED --from theirs; command=$(grep -o '`sessionfs [^`]*`' err | tr -d '`')
sessionfs import theirs; is "$(sessionfs grep -l 'question 4' | wc -l)" 2
eval "$command"; sessionfs cat $STORED | cmp - theirs
