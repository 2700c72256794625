sed -i -f script $STORED; touch -d @0 $STORED
exits 1 sessionfs check
eval "$(grep '^ *sessionfs edit' out)"
sessionfs check
