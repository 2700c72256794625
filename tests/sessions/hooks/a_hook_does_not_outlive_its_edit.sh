add_log chat
cp $STORED original
is_gone() { [[ $(cut -d ' ' -f 3 /proc/$1/stat 2>/dev/null || true) =~ ^Z?$ ]]; }
for signal in TERM KILL; do
    rm -f pid
    sessionfs edit --pre-save 'sleep 60 & echo $! >pid; wait' $STORED -- sed s/answer/reply/ &
    eventually test -s pid; kill -$signal $!
    eventually is_gone "$(cat pid)"
done
cmp $STORED original
