sessionfs mount --allow-drop $MNT
HOME=$REAL_HOME XDG_CACHE_HOME=$HARNESS_CACHE $REPOSITORY/scripts/harness/record --harness $RELEASE \
    --hold --interval 0.1 --rate 0 --cwd $PWD/work $ROOT >turns &
writer=$!
until [ -s turns ]; do kill -0 $writer; sleep 0.1; done
use held
tail -n +1 -f $LOG >followed & follower=$!
for reader in a b; do (n=0; until [ -e ended ]; do n=$((n + 1)); cat $LOG >read-$reader$n; sleep 0.2; done) & done
until [ $(wc -l <turns) -ge 15 ]; do
    fails sed -i 's/This is turn/It is turn/' $LOG; has 'Device or resource busy' err
    exits 1 sessionfs edit $STORED -- sed 's/This is turn/It is turn/'; has ': busy: ' err
    sed -i s/nothing-like-it// $LOG
done
kill $writer; wait $writer
touch ended; eventually cmp followed $LOG; kill $follower; wait
# Each cached read gave whole rows of the final text.
for read in read-*; do cmp -n $(stat -c %s $read) $read followed; is "$(tail -c 1 $read)" ""; done
eventually sed -i 's/This is turn/It is turn/' $LOG
is "$(grep -o 'It is turn [0-9]*\.' $LOG | sort -u | head -n $(wc -l <turns) | wc -l)" $(wc -l <turns)
harness oracle --harness $RELEASE --resume $ROOT
