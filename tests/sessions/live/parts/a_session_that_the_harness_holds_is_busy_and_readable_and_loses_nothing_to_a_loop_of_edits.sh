sessionfs mount --allow-drop $MNT
HOME=$REAL_HOME XDG_CACHE_HOME=$HARNESS_CACHE $REPOSITORY/scripts/harness/record --harness $RELEASE \
    --hold --interval 0.1 --rate 0 --cwd $PWD/work $ROOT >turns &
writer=$!
until [ -s turns ]; do kill -0 $writer; sleep 0.1; done
use held
tail -n +1 -f $LOG >followed & follower=$!
until [ $(wc -l <turns) -ge 15 ]; do
    fails sed -i 's/This is turn/It is turn/' $LOG; has 'Device or resource busy' err
    exits 1 sessionfs edit $STORED -- sed 's/This is turn/It is turn/'; has ': busy: ' err
    sed -i s/nothing-like-it// $LOG
done
kill $writer; wait $writer
eventually cmp followed $LOG; kill $follower
eventually sed -i 's/This is turn/It is turn/' $LOG
is "$(grep -o 'It is turn [0-9]*\.' $LOG | sort -u | head -n $(wc -l <turns) | wc -l)" $(wc -l <turns)
harness oracle --harness $RELEASE --resume $ROOT
