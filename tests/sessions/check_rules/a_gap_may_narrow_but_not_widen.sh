add_log chat plain
cp $STORED sound; sed -i 10,11d $STORED
exits 1 sessionfs edit $STORED -- sed 9d; has seq err
sessionfs edit $STORED -- sh -c 'cat >/dev/null; sed 11d sound'
