//! Saves beside a running harness, and beside each other.

mod common;

use common::{Log, RELEASES, World, needs};

fn world_with_more() -> World {
    let world = World::with(&Log::chat());
    world.write("more", Log::new("chat", 4).turns(4).stored_frames()[7..].concat());
    world
}

#[test]
fn a_session_that_the_harness_holds_is_busy_and_readable_and_loses_nothing_to_a_loop_of_edits() {
    needs!("fuse", "harness", "jq");
    for (release, _) in RELEASES {
        World::new().sh(&format!(r#"
            sessionfs mount --allow-drop $MNT
            HOME=$REAL_HOME XDG_CACHE_HOME=$HARNESS_CACHE $REPOSITORY/scripts/harness/record --harness {release} \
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
            harness oracle --harness {release} --resume $ROOT
        "#));
    }
}

#[test]
fn a_format_0_log_that_was_seen_to_grow_is_busy_but_a_fresh_copy_is_not() {
    needs!("fuse");
    let world = World::with(&Log::new("chat", 0).turns(3));
    world.write("more", Log::new("chat", 0).turns(4).stored_frames()[7..].concat());
    world.sh(r#"
        sessionfs mount $MNT
        sed -i 's/answer 1/reply 1/' $LOG
        cat more >>$STORED
        fails sed -i s/answer/reply/ $LOG; has ': busy: .*takes no lock' $MNT/errors
        touch -d '1 minute ago' $STORED
        sed -i s/answer/reply/ $LOG
    "#);
}

#[test]
fn text_from_before_an_append_is_stale_whatever_the_flags() {
    needs!("fuse");
    world_with_more().sh(r#"
        sessionfs mount --allow-drop --rules json $MNT
        sed s/answer/reply/ $LOG >$LOG.edited
        sed s/nothing// $LOG >$LOG.same
        sed s/answer/reply/ $FRAMES/000002.jsonl >$FRAMES/edited
        cat more >>$STORED; cp $STORED grown
        fails mv $LOG.edited $LOG; has 'Stale file handle' err; has ': stale: the log grew' $MNT/errors
        fails mv $FRAMES/edited $FRAMES/000002.jsonl
        mv $LOG.same $LOG
        cmp grown $STORED
        is "$(wc -l <$MNT/errors)" 2
    "#);
}

#[test]
fn text_from_before_another_save_is_stale_on_any_mount_and_in_edit() {
    needs!("fuse", "python3");
    World::with(&Log::chat()).sh(r#"
        sessionfs mount $MNT; sessionfs mount --state-dir state2 mnt2
        sed 's/answer 1/first/' $LOG >$LOG.tmp
        sed -i 's/answer 2/second/' mnt2/sessions/$P
        fails mv $LOG.tmp $LOG; has ': stale: the log was replaced' $MNT/errors

        exits 1 sessionfs edit $STORED -- sh -c "sed 's/answer 1/first/'; sed -i 's/answer 3/third/' $LOG"
        has ': stale: ' err

        fails python3 -c '
import os, subprocess
text = open(os.environ["LOG"]).read()
subprocess.run(["sessionfs", "edit", os.environ["STORED"], "--", "sed", "s/question 1/fourth/"], check=True)
with open(os.environ["LOG"], "w") as log: log.write(text.replace("answer 1", "first"))'
        has 'Stale file handle' err
        is "$(grep -Eo 'first|second|third|fourth' $LOG | xargs)" "fourth second third"
    "#);
}

#[test]
fn vim_does_not_refresh_its_base_by_making_a_backup() {
    needs!("fuse", "vim");
    World::with(&Log::chat()).sh(r#"
        sessionfs mount $MNT
        for copy in yes no; do
            # With the mtime as it was, vim notices nothing itself.
            echo "touch -r $LOG time; sed -i 's/answer 2/& $copy/' $LOG; touch -r time $LOG" >meanwhile
            fails vim -Nes -u NONE -c "set backupskip= backupcopy=$copy" -c '%s/answer 1/mine/' -c '!sh meanwhile' -c 'wq!' $LOG
            has "answer 2 $copy" $LOG; lacks mine $LOG
        done
        is "$(grep -c ': stale: ' $MNT/errors)" 2
    "#);
}

#[test]
fn moving_an_old_copy_back_does_not_pretend_to_work() {
    needs!("fuse");
    World::with(&Log::chat()).sh(r#"
        sessionfs mount $MNT; cp $LOG original
        sed -i.bak s/answer/reply/ $LOG; mv $LOG.bak $LOG; cmp original $LOG
        cp $LOG $LOG.copy; sed -i s/answer/reply/ $LOG
        fails mv $LOG.copy $LOG; has 'use `cp`' $MNT/errors
        cp $LOG.copy $LOG; cmp original $LOG
    "#);
}

#[test]
fn of_parallel_seds_each_that_succeeds_has_its_change_in_the_log() {
    needs!("fuse");
    World::with(&Log::new("chat", 4).turns(16)).sh(r#"
        sessionfs mount $MNT; sessionfs mount mnt2
        for round in a b c; do
            for n in $(seq 16); do
                log=$LOG; [ $round != c ] || [ $((n % 2)) = 0 ] || log=mnt2/sessions/$P
                (sed -i -E "s/(answer $n)([ \"])/\1 $round$n\2/" $log 2>complaint-$round$n && echo $round$n >>won-$round) &
            done
            wait
            is "$(grep -Eo " $round[0-9]+" $LOG | sort | xargs)" "$(sort won-$round | xargs)"
        done
        is "$(grep -v 'Stale file handle' complaint-*)" ""
    "#);
}

#[test]
fn an_append_that_reaches_the_old_file_is_kept_and_shouted_about() {
    needs!("fuse", "strace");
    world_with_more().sh(r#"
        UNDER=(strace -f -o /dev/null -e trace=rename -e inject=rename:delay_enter=2s)
        serve; cp $STORED original
        exec 3>>$STORED
        sed -i s/answer/reply/ $LOG & saver=$!
        eventually test -e $(dirname $STORED)/session.lock; sleep 0.3
        cat more >&3; wait $saver
        has 'late-append: ROWS WERE APPENDED' $MNT/errors
        cd $STATE/history/$STORED; sha256sum -c SHA256SUMS; cd -
        sessionfs undo; cat original more | cmp - $STORED
    "#);
}

#[test]
fn tail_follows_appends_and_with_capital_f_saves_too() {
    needs!("fuse");
    for flags in ["", "--read-only"] {
        world_with_more().sh(&format!(
            r#"
            sessionfs mount {flags} $MNT
            tail -s 0.1 -f $LOG >small & tail -s 0.1 -F $LOG >capital 2>/dev/null &
            eventually has 'answer 3' small; eventually has 'answer 3' capital
            head -c 50 more >>$STORED; sleep 0.7; tail -c +51 more >>$STORED
            eventually has 'answer 4' small
            tail -n 16 $LOG >wanted; eventually cmp wanted small
            sessionfs edit $STORED -- sed s/answer/reply/
            eventually has 'reply 4' capital
        "#
        ));
    }
}

#[test]
fn errors_can_be_followed() {
    needs!("fuse");
    World::with(&Log::chat()).sh(r#"
        sessionfs mount $MNT
        tail -s 0.1 -f $MNT/errors >followed &
        fails sed -i 5d $LOG; eventually has ': seq: ' followed
        fails sed -i 1d $LOG; eventually has ': header: ' followed
    "#);
}
