//! `cat` and `edit`, which need no FUSE.

use crate::common::logs::split_frames;
use crate::common::{Log, World, installed_releases, needs};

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
fn a_filter_changes_only_the_frames_of_the_rows_it_changes() {
    let log = Log::poisoned("chat", 4);
    let world = World::with(&log);
    world.sh(r#"sessionfs edit $STORED -- sed "$MEND" >out; has 'saved: 2 rows changed in 2 frames, 0 errors left' out"#);
    let after = split_frames(&std::fs::read(world.root().join(log.path())).unwrap());
    let changed: Vec<_> = (0..after.len()).filter(|&n| after[n] != log.stored_frames()[n]).collect();
    assert_eq!((after.len(), changed), (log.frames.len(), vec![3, 6]));
}

#[test]
fn any_other_log_must_hold_one_json_value_a_line() {
    let world = World::new();
    world.write("rollout.jsonl.zst", crate::common::logs::frame(b"{\"a\":1}\n[2]\n\"three\"\n"));
    world.run("edit/parts/any_other_log_must_hold_one_json_value_a_line.sh");
}

#[test]
fn the_real_harness_opens_the_logs_that_these_tests_build() {
    needs!("harness");
    for (release, format) in installed_releases() {
        World::with(&Log::new("chat", format).turns(3))
            .sh(&format!("harness oracle --harness {release} $ROOT"));
    }
}
