//! Full disks, failing system calls, signals and `kill -9`.

mod common;

use common::{Log, World, needs};

/// Every call by which a save changes or reads the disk.
const CALLS: &str = "openat write pread64 fsync fdatasync fchmod flock linkat rename renameat mkdir unlink";

/// Runs one `edit` for each time that a save makes each call, with `fault` injected there.
fn at_every_step(fault: &str) -> World {
    let mut world = World::with(&Log::poisoned("chat", 4));
    world.time_limit *= 4;
    world.sh(&format!(
        r#"
        cp $STORED old; sessionfs cat $STORED | sed "$MEND" >text
        reset() {{ rm -rf $STATE $ROOT/--tmp--; mkdir -p $(dirname $STORED); cp old $STORED; }}
        save() {{ EDITOR="cp $PWD/text" "$@" sessionfs edit $STORED >out 2>err; }}
        save env; cp $STORED new
        reset; save strace -o calls
        steps=0; trap 'cat step >&2' EXIT
        for call in {CALLS}; do
            for n in $(seq $(grep -c "^$call(" calls || true)); do
                reset; status=0; steps=$((steps + 1))
                save strace -o /dev/null -e trace=$call -e inject=$call:{fault}:when=$n 2>/dev/null || status=$?
                echo "$call $n: exit $status: $(cat err)" >step; lacks panicked err
                case $status in
                    0) cmp new $STORED ;;
                    137) cmp -s old $STORED || cmp new $STORED ;;
                    *) if grep -q 'only the report is lost' err; then cmp new $STORED; else cmp old $STORED; fi
                       test -s err || [ $call = write ] ;;
                esac
                ls -A $(dirname $STORED) | grep -q '^.sessionfs-' && cp -r $ROOT left-$steps

                # The next save clears up, and the history tells the truth.
                sessionfs edit $STORED -- sed s/answer/reply/ >/dev/null
                is "$(ls -A $(dirname $STORED) | xargs)" "session.lock session.v4.jsonl.zstd"
                (cd $STATE/history/$STORED && sha256sum -c --quiet SHA256SUMS)
                sessionfs undo >/dev/null
                if cmp -s new $STORED; then sessionfs undo >/dev/null; fi
                cmp old $STORED; exits 2 sessionfs undo
            done
        done
        test $steps -gt 50
    "#
    ));
    world
}

#[test]
fn an_error_at_any_step_leaves_the_log_wholly_old_or_wholly_new_and_says_which() {
    needs!("strace");
    at_every_step("error=EIO");
}

#[test]
fn after_a_kill_at_any_step_the_log_is_whole_and_the_harness_lists_the_root() {
    needs!("strace", "harness");
    at_every_step("signal=KILL").sh(r#"
        harness oracle left-* >verdicts || test $? = 1
        is "$(grep -c '"listed": true, "list_error": null' verdicts)" "$(ls -d left-* | wc -l)"
    "#);
}

#[test]
fn random_kills_of_a_mount_leave_the_log_whole() {
    needs!("fuse", "harness", "python3");
    World::new().sh(r#"
        SESSIONFS=$(command -v sessionfs) HOME=$REAL_HOME XDG_CACHE_HOME=$HARNESS_CACHE $REPOSITORY/scripts/crash --kills 36
    "#);
}

#[test]
fn a_full_or_read_only_store_refuses_the_save_and_keeps_its_text() {
    needs!("fuse", "root");
    World::with(&Log::chat()).sh(r#"
        mkdir small; mount -t tmpfs -o size=256k tmpfs small; cp -a $ROOT/. small; tree small >before
        sessionfs mount small $MNT; sed s/answer/reply/ $LOG >new
        fails dd if=/dev/zero of=small/filler
        fails cp new $LOG; has 'No space left' err; has ': io: .*free some space' $MNT/errors
        rm small/filler; mount -o remount,ro small
        fails cp new $LOG; has 'Read-only file system' err
        fails sessionfs edit small/$P -- cat new; has 'Read-only file system' err
        tree small | cmp - before; is "$(ls $MNT/rejected/$P | wc -l)" 3
        mount -o remount,rw small; cp new $LOG; cmp new $LOG
    "#);
}

#[test]
fn a_save_whose_old_version_cannot_be_kept_is_refused() {
    needs!("fuse", "root");
    World::with(&Log::chat()).sh(r#"
        mkdir -p $STATE; mount -t tmpfs -o size=256k tmpfs $STATE
        sessionfs mount $MNT; sed -i s/answer/reply/ $LOG; sed s/reply/retort/ $LOG >new; tree >before
        fails dd if=/dev/zero of=$STATE/filler
        fails sed -i s/reply/retort/ $LOG; has 'No space left' err
        fails cp new $LOG
        tree | cmp - before; has 'could not be kept' $MNT/errors
    "#);
}

#[test]
fn a_signal_or_unmount_lets_a_pending_save_finish() {
    needs!("fuse");
    World::with(&Log::chat()).sh(r#"
        set -m
        n=0
        for stop in 'kill -INT $SERVER' 'kill -TERM $SERVER' 'sessionfs unmount $MNT'; do
            n=$((n + 1)); rm -f asked
            serve --pre-save 'touch asked; sleep 0.5'
            sed -i "s/answer $n/reply $n/" $LOG & saver=$!
            eventually test -e asked
            eval "$stop"; wait $SERVER; wait $saver
            has '1 save stored' terminal; lacks "$MNT " /proc/mounts
        done
        is "$(sessionfs cat $STORED | grep -c reply)" 3
    "#);
}

#[test]
fn a_draft_that_is_still_open_at_the_end_is_kept() {
    needs!("fuse", "python3");
    World::with(&Log::chat()).sh(r#"
        serve; tree >before
        python3 -c 'import os, time; os.write(os.open(os.environ["LOG"], os.O_WRONLY | os.O_TRUNC), b"half"); print(flush=True); time.sleep(60)' >written &
        eventually test -s written
        kill $SERVER; wait $SERVER
        has ': unfinished: ' terminal; is "$(cat $STATE/rejected/$STORED/0001.jsonl)" half; tree | cmp - before
    "#);
}

#[test]
fn a_dead_mount_is_recovered_by_mounting_or_unmounting() {
    needs!("fuse");
    World::with(&Log::chat()).sh(r#"
        serve --pre-save 'kill -9 $PPID'; tree >before
        sed s/answer/reply/ $LOG >new; fails cp new $LOG
        fails cat $LOG; ls $(dirname $STORED)/.sessionfs-*.tmp
        sessionfs mount $MNT; tree | cmp - before; has answer $LOG
        is "$(ls $STATE/pending $STATE/tmp | xargs)" "$STATE/pending: $STATE/tmp:"
        sessionfs unmount $MNT; lacks "$MNT " /proc/mounts
        serve; kill -9 $SERVER; wait $SERVER || true
        exits 0 sessionfs unmount $MNT; has 'had died' out; lacks "$MNT " /proc/mounts
    "#);
}
