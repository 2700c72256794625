//! What the command prints, returns and leaves alone, and damage to the container.

use std::fs::File;

use serde_json::{Value, json};

use super::story::{SAID, Story, rows_of, shown};
use crate::common::logs::{frame, split_frames};
use crate::common::{Log, World, needs};

#[test]
fn a_dry_run_shows_a_diff_that_patch_applies_and_changes_nothing() {
    needs!("patch");
    let mut story = Story::new(4);
    story.rows.remove(story.find("tool/call", ""));
    story.rows.insert(3, story.rows[2].clone());
    World::with(&story.log("chat"))
        .run("repair/parts/a_dry_run_shows_a_diff_that_patch_applies_and_changes_nothing.sh");
}

#[test]
fn json_has_a_line_per_log_and_the_receipt_says_what_was_made_up() {
    let world = World::with(&Log::chat());
    let mut story = Story::new(4);
    story.rows.remove(story.find("tool/result", ""));
    world.add(&story.log("broken"));
    let out = world
        .sh("sessionfs repair --json; sessionfs history --json >out; has 'made up a tool/result row' out");
    let lines: Vec<Value> = out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(json!([lines[0]["status"], lines[1]["status"]]), json!(["repaired", "sound"]));
    assert!(
        lines[0]["notes"]
            .as_array()
            .unwrap()
            .contains(&json!({"effect": "made-up", "message": "a tool/result row", "count": 1}))
    );
}

#[test]
fn a_busy_log_and_a_refusing_hook_stop_only_their_own_logs() {
    let world = World::new();
    let [busy, _, _] = ["busy", "refused", "chat"].map(|id| world.add(&Log::poisoned(id, 4)));
    let lock = File::create(busy.with_file_name("session.lock")).unwrap();
    lock.lock().unwrap();
    world.run("repair/parts/a_busy_log_and_a_refusing_hook_stop_only_their_own_logs.sh");
    drop(lock);
    world.sh("sessionfs repair >out; has '^1 healthy, 2 repaired, 0 left, 0 busy' out");
}

#[test]
fn frames_without_a_fault_keep_their_bytes() {
    let log = Log::poisoned("chat", 0);
    let world = World::with(&log);
    world.sh("sessionfs repair >out");
    let after = split_frames(&std::fs::read(world.root().join(log.path())).unwrap());
    let changed: Vec<_> =
        (0..after.len()).filter(|&index| after[index] != log.stored_frames()[index]).collect();
    assert_eq!(changed, [3, 6]);
}

#[test]
fn a_torn_tail_and_an_unread_generation_are_left_alone() {
    let log = Log::chat();
    let world = World::with(&Log::poisoned("chat", 0));
    world.write(world.root().join(log.path()), &log.stored()[..log.stored().len() - 9]);
    world.sh("tree >before; sessionfs repair >out; has '^1 healthy, 0 repaired' out; tree | diff before -");
}

#[test]
fn a_container_is_mended_without_changing_its_text() {
    for format in [0, 3, 4] {
        let log = Story::new(format).log("chat");
        let (text, frames) = (log.text(), log.stored_frames());
        let mut bad_checksum = frames.clone();
        *bad_checksum[4].last_mut().unwrap() ^= 1;
        let containers = [
            bad_checksum.concat(),
            [log.stored(), vec![0; 4096]].concat(),
            [&frames[..3].concat()[..], b"\x50\x2a\x4d\x18\x01\0\0\0x", &frames[3..].concat()].concat(),
            frame(text.as_bytes()),
            frame(format!("\u{FEFF}{text}").as_bytes()),
            [frames[0].clone(), frame(log.frames[1..].concat().trim_end().as_bytes())].concat(),
            text.clone().into_bytes(),
        ];
        for (number, stored) in containers.iter().enumerate() {
            let world = World::new();
            world.write(world.root().join(log.path()), stored);
            let after = world.sh(
                "sessionfs repair >out; has ' 1 repaired' out; sessionfs check >&2; sessionfs cat $STORED",
            );
            assert_eq!(after, text, "container {number} in format {format}");
        }
    }
}

#[test]
fn a_ruined_frame_costs_only_its_own_rows_and_is_reported() {
    let story = Story::new(4);
    let (log, world) = (story.log("chat"), World::new());
    let (mut frames, ruined) = (log.stored_frames(), story.find("assistant/message", SAID[6]) / 3);
    frames[1 + ruined].fill(0x55);
    world.write(world.root().join(log.path()), frames.concat());
    let after = world
        .sh("sessionfs repair >out; has 'could not recover' out; sessionfs check >&2; sessionfs cat $STORED");
    let left: Vec<_> = story
        .rows
        .chunks(3)
        .enumerate()
        .filter(|&(index, _)| index != ruined)
        .flat_map(|(_, rows)| rows.to_vec())
        .collect();
    assert_eq!(shown(&rows_of(&after)), shown(&left));
}

#[test]
fn a_plain_log_keeps_a_last_row_that_lacks_its_newline() {
    let (log, world) = (Log::chat().plain(), World::new());
    world.write(world.root().join(log.path()), log.text().trim_end());
    assert_eq!(world.sh("sessionfs repair >out; cat $STORED"), log.text());
}

#[test]
fn another_tools_log_only_has_its_salvage_accepted() {
    let world = World::new();
    world.write("zeros.jsonl.zst", [frame(b"{\"a\":1}\n"), vec![0; 64]].concat());
    world.write("broken.jsonl.zst", frame(b"{\"a\":1}\n{\"b\n"));
    world.run("repair/parts/another_tools_log_only_has_its_salvage_accepted.sh");
}
