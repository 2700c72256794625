# needs: fuse rsync jq
# The last turn of `chat` is zeros, so that no gap in its seqs tells of the loss. The header of `early` is salvaged.
add_log early; add_log fine; add_log chat
lost=$(stored_log chat from_frame=5 | wc -c); truncate -s -$lost $STORED; truncate -s +$lost $STORED
printf '\0' | dd of=$ROOT/--tmp--/early/session.v4.jsonl.zstd conv=notrunc status=none
damaged() { grep -o '[a-z]*/session.v4.jsonl:[0-9]*:1: damaged' $1 | cut -d / -f 1 | sort | xargs; }

# The second backup opens no log, and is told all the same.
for _ in first second; do
    sessionfs mount --read-only $MNT; rsync -a $MNT/sessions backup; ls -lR $MNT/sessions >/dev/null
    is "$(damaged $MNT/errors)" "chat early"; has "^$LOG:15:1: damaged: .*sessionfs repair" $MNT/errors
    sessionfs unmount $MNT
done

# Each restore is on another machine.
for way in zstd:rsync zstd:cp none:tar; do
    export XDG_STATE_HOME=$PWD/state-$way XDG_CACHE_HOME=$PWD/cache-$way; root=$PWD/${way#*:}/sessions; mkdir -p $root
    sessionfs mount --compression ${way%:*} $root $MNT
    case $way in
        *rsync) rsync -a backup/sessions/ $MNT/sessions ;;
        *cp) cp -r backup/sessions/. $MNT/sessions ;;
        *tar) tar -C backup -c sessions | tar -C $MNT -x ;;
    esac
    is "$(damaged $MNT/errors)" "chat early"; cmp backup/sessions/$P $LOG
    sessionfs unmount $MNT; rm -rf $XDG_STATE_HOME $XDG_CACHE_HOME

    exits 1 sessionfs check --json $root
    is "$(jq -r '[.id, .state, .problems[].rule] | join(":")' out | sort | xargs)" "chat:broken:damaged early:broken:damaged fine:sound"
    exits 1 sessionfs cat $root/*/chat; has ':15:1: damaged: zeros' err

    # A backup of the restored store is told again. An edit leaves the marker, and deleting it accepts the loss.
    sessionfs mount $root $MNT; cat $MNT/sessions/*/*/*.jsonl >/dev/null; is "$(damaged $MNT/errors)" "chat early"
    sed -i s/answer/reply/ $LOG; fails sed -i 's/0 salvaged/2 salvaged/' $LOG; exits 1 sessionfs check $root/*/chat
    sed -i '/^#sessionfs damaged/d' $LOG; sessionfs check $root/*/chat
    sessionfs unmount $MNT; sessionfs undo $root
    exits 0 sessionfs repair $root; has 'could not recover the rows, if any,' out; sessionfs check $root
done

# An import keeps it known too.
mkdir -p imported/sessions; sessionfs import --root imported/sessions backup/sessions/*/chat
exits 1 sessionfs check imported/sessions; has damaged out
