for script in 2,10d 10d 12,13d 11,13d; do
    exits 1 sessionfs edit $STORED -- sed $script; has ': seq: .*missing' err
done
sessionfs edit $STORED -- sed 11d
