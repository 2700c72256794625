//! `cat` and `edit`, which need no FUSE.

mod common;

use common::logs::split_frames;
use common::{Log, RELEASES, World, needs};

#[test]
fn cat_prints_the_text_of_every_format_compressed_or_plain() {
    for format in 0..=4 {
        for log in [Log::new("chat", format).turns(2), Log::new("chat", format).turns(2).plain()] {
            assert_eq!(World::with(&log).sh("sessionfs cat $STORED"), log.text());
        }
    }
}

#[test]
fn a_log_can_be_named_by_its_folder_or_without_its_suffix() {
    let log = Log::chat();
    let out = World::with(&log).sh("cd $ROOT; sessionfs cat ./--tmp--/chat ./$P");
    assert_eq!(out, log.text().repeat(2));
}

#[test]
fn a_missing_log_or_an_ambiguous_folder_exits_2() {
    let world = World::with(&Log::chat());
    world.add(&Log::new("other", 4));
    world.sh(r#"
        exits 2 sessionfs cat nothing.jsonl.zstd; has 'nothing.jsonl.zstd: No such file' err
        exits 2 sessionfs cat $ROOT; has 'holds 2 logs' err
        mkfifo pipe.jsonl.zstd; exits 2 sessionfs cat pipe.jsonl.zstd; has 'not a regular file' err
    "#);
}

#[test]
fn a_closed_pipe_is_quiet() {
    World::with(&Log::new("chat", 4).turns(2000)).sh(r#"
        sessionfs cat $STORED 2>err | head -n 1 >out
        is "$(cat err)" ""
    "#);
}

#[test]
fn a_filter_changes_only_the_frames_of_the_rows_it_changes() {
    let log = Log::poisoned("chat", 4);
    let world = World::with(&log);
    world.sh(r#"sessionfs edit $STORED -- sed "$MEND" >out; has 'saved: 2 rows changed in 2 frames, 0 errors left' out"#);
    let after = split_frames(&std::fs::read(world.root().join(log.path())).unwrap());
    let changed: Vec<_> = (0..after.len()).filter(|&n| after[n] != log.stored_frames()[n]).collect();
    assert_eq!((after.len(), changed), (log.frames.len(), vec![3, 6]));
}

#[test]
fn a_refused_edit_exits_1_and_keeps_the_text() {
    World::with(&Log::chat()).sh(r#"
        tree >before
        exits 1 sessionfs edit $STORED -- sed '4s/}$//'
        has 'session.v4.jsonl.zstd:4:[0-9]+: json: ' err
        sessionfs cat $STORED | sed '4s/}$//' | cmp - "$(grep -o '/.*0001.jsonl' err)"
        tree | cmp - before
    "#);
}

#[test]
fn a_filter_that_fails_or_is_missing_saves_nothing() {
    World::with(&Log::chat()).sh(r#"
        tree >before
        exits 1 sessionfs edit $STORED -- sh -c 'sed s/answer/reply/; exit 3'; has 'exit status: 3' err
        exits 2 sessionfs edit $STORED -- no-such-filter; has 'cannot run the filter' err
        tree | cmp - before
    "#);
}

#[test]
fn the_editor_comes_from_visual_or_editor() {
    World::with(&Log::chat()).sh(r#"
        EDITOR='sed -i s/answer/reply/' sessionfs edit $STORED
        VISUAL='sed -i s/question/query/' EDITOR=false sessionfs edit $STORED
        sessionfs cat $STORED >text; has 'reply 3' text; has 'query 3' text
        EDITOR=true exits 0 sessionfs edit $STORED; has unchanged out
        exits 2 sessionfs edit $STORED; has 'set VISUAL or EDITOR' err
    "#);
}

#[test]
fn rows_at_the_end_go_only_with_allow_drop() {
    World::with(&Log::chat()).sh(r#"
        exits 1 sessionfs edit $STORED -- head -n 13; has ':13:1: events-dropped: .*11 instead of 17' err
        sessionfs edit --allow-drop $STORED -- head -n 13
        is "$(sessionfs cat $STORED | wc -l)" 13
    "#);
}

#[test]
fn rules_json_allows_surgery_but_not_broken_json() {
    World::with(&Log::chat()).sh(r#"
        exits 1 sessionfs edit $STORED -- sed 5d; has ':5:[0-9]+: seq: ' err
        sessionfs edit --rules json $STORED -- sed 5d
        exits 1 sessionfs edit --rules json $STORED -- sed '5s/{//'
    "#);
}

#[test]
fn any_other_log_must_hold_one_json_value_a_line() {
    let world = World::new();
    world.write("rollout.jsonl.zst", common::logs::frame(b"{\"a\":1}\n[2]\n\"three\"\n"));
    world.sh(r#"
        sessionfs edit rollout.jsonl.zst -- sed 2d
        exits 1 sessionfs edit rollout.jsonl.zst -- sed '1s/1/one/'; has ':1:6: json: ' err
        exits 1 sessionfs edit rollout.jsonl.zst -- sed '$d'; has 'events-dropped' err
        sessionfs edit rollout.jsonl.zst -- sed 's/three/3/'
        is "$(sessionfs cat rollout.jsonl.zst | tr '\n' ' ')" '{"a":1} "3" '
    "#);
}

#[test]
fn the_real_harness_opens_the_logs_that_these_tests_build() {
    needs!("harness");
    for (release, format) in RELEASES {
        World::with(&Log::new("chat", format).turns(3))
            .sh(&format!("harness oracle --harness {release} $ROOT"));
    }
}
