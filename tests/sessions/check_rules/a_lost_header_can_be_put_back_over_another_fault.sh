add_log chat poisoned plain
head -n 1 $STORED >header; sed -i 1d $STORED
exits 1 sessionfs check; has '3 errors' out
sessionfs edit $STORED -- cat header -
exits 1 sessionfs check; has '2 errors' out
