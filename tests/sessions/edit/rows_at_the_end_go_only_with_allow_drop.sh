add_log chat
exits 1 sessionfs edit $STORED -- head -n 14; has ':14:1: events-dropped: .*12 instead of 18' err
sessionfs edit --allow-drop $STORED -- head -n 14
is "$(sessionfs cat $STORED | wc -l)" 14
