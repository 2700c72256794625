//! `--pre-save` and `--post-save`.

mod common;

use common::{Log, World, needs};

#[test]
fn pre_save_sees_only_the_candidate_and_post_save_the_receipt() {
    needs!("fuse", "zstd");
    let world = World::with(&Log::chat());
    world.add(&Log::new("other", 4));
    world.sh(r#"
        sessionfs mount $MNT \
            --pre-save 'cp -r "$SESSIONFS_CANARY_ROOT" canary; cp "$SESSIONFS_LOG" during; cat "$LOG" >read; rm -r "$SESSIONFS_CANARY_ROOT"/*' \
            --post-save 'cp "$SESSIONFS_RECEIPT" receipt; cp "$SESSIONFS_LOG" after'
        cp $STORED original; cp $LOG text
        sed -i s/answer/reply/ $LOG
        is "$(tree canary)" "$(tree | grep chat)"
        cmp original during; cmp text read; cmp after $STORED; has '"rows_changed":3' receipt
    "#);
}

#[test]
fn a_pre_save_hook_that_fails_hangs_or_is_missing_refuses_and_says_why() {
    needs!("fuse");
    World::with(&Log::chat()).sh(r#"
        tree >before
        refused() {
            sessionfs mount --hook-timeout 1 --pre-save "$1" $MNT
            fails sed -i s/answer/reply/ $LOG; has 'Bad message' err; has ": pre-save: .*$2" $MNT/errors
            is "$(wc -l <$MNT/errors)" 1
            sessionfs unmount $MNT; tree | cmp - before
        }
        refused 'printf "no\n\033[2Jway"; exit 3' 'exit status: 3.*no\\n\\u\{1b\}\[2Jway'
        refused 'sleep 100 & echo $! >sleeper; wait' 'timed out after 1 s'
        gone() { ! grep -q '^State:.[^Z]' /proc/$(cat sleeper)/status; }; eventually gone
        refused ./no-such-hook 'not found'
    "#);
}

#[test]
fn a_post_save_hook_only_observes() {
    World::with(&Log::chat()).sh(r#"
        exits 0 sessionfs edit --post-save 'exit 9' $STORED -- sed s/answer/reply/; has 'warning: .*exit status: 9' err
        exits 0 sessionfs edit --post-save 'sleep 100' --hook-timeout 0.2 $STORED -- sed s/reply/retort/; has 'timed out' err
        sessionfs cat $STORED >text; has retort text
    "#);
}
