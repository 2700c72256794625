# needs: fuse
add_log chat poisoned
sessionfs mount $MNT
tree >before; cp $LOG text
refused() {
    fails sed -i "$1" $LOG; has 'Bad message' err
    tail -n 1 $MNT/errors >last; has "^$LOG:$2:[0-9]+: $3: ." last
    tree | cmp - before; cmp text $LOG
}
refused '4s/}$//' 4 json
refused 5d 5 '[a-z-]+'
refused 9d 9 seq
refused 1d 1 header
refused d 1 events-dropped
refused '2s/turn.start/my-plugin\/note/' 2 unknown-type
refused '$s/"seq":20/"seq":20,"extra":1/' 22 envelope
refused '4s/"append"/"append","sourceEventSeqs":[7]/' 4 reference
refused '5s/question/\xff/' 5 utf8
exits 0 sessionfs unmount $MNT; has '0 saves stored, 9 refused' out
