//! History, receipts, undo and the quarantine.

mod common;

use common::{Log, World, needs};

#[test]
fn a_replaced_version_is_kept_as_it_was_with_a_receipt() {
    needs!("fuse", "jq");
    World::with(&Log::chat()).sh(r#"
        sessionfs mount $MNT; cp $STORED original
        sed -i 's/answer 2/reply 2/' $LOG
        exits 1 diff $MNT/history/$P/0001.jsonl $LOG; is "$(head -n 1 out)" 11c11
        sessionfs history --json >receipt
        field() { jq -r ".$1" receipt; }
        is "$(field path) $(field rows_changed) $(field frames_changed)" "$STORED 1 1"
        is "$(field sha256_before)  -" "$(sha256sum <original)"
        is "$(field sha256_after)  -" "$(sha256sum <$STORED)"
        is "$(field command)" "sed -i 's/answer 2/reply 2/' $LOG"
        cmp original $(field kept)
        (cd $(dirname $(field kept)) && sha256sum -c --quiet SHA256SUMS)
        sessionfs history >out; has "save  $STORED" out
        is "$(stat -c %a $STATE)" 700
        is "$(ls -A $(dirname $STORED) | xargs)" "session.lock session.v4.jsonl.zstd"
        fails cp original $MNT/history/$P/0001.jsonl; fails rm -f $MNT/history/$P/0001.jsonl
    "#);
}

#[test]
fn the_oldest_version_and_the_newest_few_are_kept() {
    needs!("fuse");
    World::with(&Log::chat()).sh(r#"
        sessionfs mount --keep 2 $MNT
        for n in 1 2 3 4 5 6; do sed -i "s/answer 1/&$n/" $LOG; fails sed -i "${n}s/{//" $LOG; done
        is "$(ls $MNT/history/$P | xargs)" "0001.jsonl 0005.jsonl 0006.jsonl"
        is "$(ls $MNT/rejected/$P | xargs)" "0001.jsonl 0005.jsonl 0006.jsonl"
        (cd $STATE/history/$STORED && sha256sum -c SHA256SUMS) >out; is "$(wc -l <out)" 3
        sessionfs undo; sessionfs undo
        exits 1 sessionfs undo; has 'no longer kept' err
    "#);
}

#[test]
fn undo_takes_back_one_run_at_a_time_byte_for_byte_and_can_be_recovered_from() {
    needs!("fuse");
    let world = World::with(&Log::poisoned("chat", 4));
    world.add(&Log::poisoned("old", 0));
    world.sh(r#"
        sessionfs mount $MNT; tree >broken
        sed -i "$MEND" $MNT/sessions/*/*/*.jsonl; tree >mended
        sed -i s/answer/reply/ $LOG; cp $LOG newest
        sessionfs undo; tree | cmp - mended
        cmp newest $MNT/history/$P/0003.jsonl
        exits 0 sessionfs undo; is "$(wc -l <out)" 2; tree | cmp - broken
        exits 2 sessionfs undo; has 'nothing to undo' err
        cp $MNT/history/$P/0003.jsonl $LOG; cmp newest $LOG
    "#);
}

#[test]
fn a_run_ends_when_its_process_saves_a_log_again_and_undo_stays_below_its_path() {
    needs!("fuse");
    let world = World::with(&Log::chat());
    world.add(&Log::new("other", 4).turns(1));
    world.sh(r#"
        sessionfs mount $MNT
        sed -i 's/answer 1/&!/' $LOG $LOG $MNT/sessions/*/other/*.jsonl
        sessionfs undo $(dirname $STORED)
        has 'answer 1!"' $LOG; has 'answer 1!"' $MNT/sessions/*/other/*.jsonl
    "#);
}

#[test]
fn undo_keeps_rows_that_were_appended_since_and_then_changes_no_log_of_the_run() {
    needs!("fuse");
    let world = World::with(&Log::chat());
    world.add(&Log::new("other", 4).turns(1));
    world.write("more", Log::new("chat", 4).turns(4).stored_frames()[7..].concat());
    world.sh(r#"
        sessionfs mount $MNT; tree >original
        sed -i s/answer/reply/ $MNT/sessions/*/*/*.jsonl
        cat more >>$STORED; tree >grown
        exits 1 sessionfs undo; has 'events-dropped.*--allow-drop' err; tree | cmp - grown
        sessionfs undo --allow-drop; tree | cmp - original
        has 'answer 4' $MNT/history/$P/0002.jsonl
    "#);
}

#[test]
fn undo_does_not_restore_a_kept_version_that_has_rotted() {
    World::with(&Log::chat()).sh(r#"
        sessionfs edit $STORED -- sed s/answer/reply/; tree >before
        echo >>$STATE/history/$STORED/0001.jsonl.zstd
        exits 1 sessionfs undo; has 'no longer matches its receipt' err; tree | cmp - before
    "#);
}

#[test]
fn the_quarantine_takes_logs_and_folders_and_undo_brings_them_back() {
    let world = World::with(&Log::chat());
    world.add(&Log::new("chat", 0).turns(1));
    world.add(&Log::new("other", 4));
    world.sh(r#"
        elsewhere=$(mktemp -d -p /dev/shm); trap 'rm -rf $elsewhere' EXIT
        for state in $STATE $elsewhere; do
            tree >before; times=$(stat -c '%a %y' $STORED)
            sessionfs --state-dir $state quarantine $STORED $ROOT/--tmp--/other
            is "$(cd $ROOT; find . -type f)" ./--tmp--/chat/session.jsonl.zstd
            grep -qx $STORED $state/quarantine/*/ORIGIN.txt
            sessionfs --state-dir $state undo
            tree | cmp - before; is "$(stat -c '%a %y' $STORED)" "$times"
            is "$(ls $state/quarantine)" ""
        done
        exits 2 sessionfs quarantine $ROOT; exits 2 sessionfs quarantine $HOME
        exec 9>$(dirname $STORED)/session.lock; flock 9
        exits 1 sessionfs quarantine $STORED; has busy err
        exits 1 sessionfs quarantine $(dirname $STORED); has busy err
    "#);
}

#[test]
fn the_quarantine_warns_when_it_uncovers_a_broken_generation() {
    let world = World::with(&Log::chat());
    world.add(&Log::poisoned("chat", 0));
    world.sh(
        "exits 0 sessionfs quarantine $STORED; has 'session.jsonl.zstd: warning: .*sessionfs repair' err",
    );
}

#[test]
fn a_save_says_when_the_harness_reads_another_generation_or_must_be_restarted() {
    let world = World::with(&Log::chat());
    world.add(&Log::new("chat", 0).turns(2));
    world.sh(r#"
        exits 0 sessionfs edit --allow-drop $ROOT/*/chat/session.jsonl.zstd -- sed 7q
        has "the harness reads $STORED instead" err; has 'restart DSH' err
    "#);
}

#[test]
fn a_state_folder_of_a_later_layout_is_left_alone() {
    World::with(&Log::chat()).sh(r#"
        mkdir -p $STATE; echo 2 >$STATE/VERSION; tree >before
        fails sessionfs edit $STORED -- sed s/answer/reply/; has 'use a newer sessionfs' err
        exits 2 sessionfs history
        is "$(ls $STATE)" VERSION; tree | cmp - before
    "#);
}
