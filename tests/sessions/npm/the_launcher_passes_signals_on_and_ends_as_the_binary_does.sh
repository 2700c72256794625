# needs: node python3
source "$PARTS/launcher.sh"
add_log chat
exits 0 $LAUNCHER check; exits 2 $LAUNCHER check nothing
ulimit -c 0; set -m
for signal in TERM INT QUIT USR1 USR2 ALRM; do
    "${SLOW_EDIT[@]}" >output 2>&1 &
    eventually test -s binary
    kill -$signal $!; ends_with $((128 + $(kill -l $signal)))
    test ! -e "/proc/$(cat binary)"
    kill -KILL -- -$! 2>/dev/null || true; rm binary
done

# A terminal that goes away ends both. If the binary has its own answer to that, the launcher gives its status.
is "$(python3 "$PARTS/hang_up.py" binary "${SLOW_EDIT[@]}")" -1
printf '#!/bin/sh\ntrap "exit 7" HUP; touch ready; while :; do sleep 0.02; done\n' >stubborn; chmod +x stubborn
ln -sf "$PWD/stubborn" node_modules/@sessionfs/*/sessionfs
is "$(python3 "$PARTS/hang_up.py" ready $LAUNCHER)" 7

chmod -x stubborn; exits 2 $LAUNCHER check; has 'cannot run .*stubborn' err
