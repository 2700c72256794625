add_log chat
exits 1 sessionfs edit $STORED -- head -n 13; has ':13:1: events-dropped: .*11 instead of 17' err
sessionfs edit --allow-drop $STORED -- head -n 13
is "$(sessionfs cat $STORED | wc -l)" 13
