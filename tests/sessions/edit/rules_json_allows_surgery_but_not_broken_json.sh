add_log chat
exits 1 sessionfs edit $STORED -- sed 5d; has ':5:[0-9]+: seq: ' err
sessionfs edit --rules json $STORED -- sed 5d
exits 1 sessionfs edit --rules json $STORED -- sed '5s/{//'
