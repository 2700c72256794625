for script in 2,11d 11d 13,14d 12,14d; do
    exits 1 sessionfs edit $STORED -- sed $script; has ': seq: .*missing' err
done
sessionfs edit $STORED -- sed 12d
