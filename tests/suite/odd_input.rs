//! Text as people save it, odd names, and the limits.

use crate::common::logs::frame;
use crate::common::{Log, World, needs};

#[test]
fn untidy_rows_that_are_stored_already_stay_as_they_are() {
    let mut log = Log::chat();
    log.frames[1] = log.frames[1].replace('\n', " \r\n");
    let world = World::with(&log);
    assert_eq!(
        world.sh("sessionfs edit $STORED -- sed s/answer/reply/ >&2; sessionfs cat $STORED"),
        log.text().replace("answer", "reply")
    );
}

/// `count` blocks of 128 KiB of one byte, in four bytes each.
fn runs(byte: u8, count: usize) -> Vec<u8> {
    let block = |last: u8| [0b010 | last, 0x00, 0x10, byte];
    [&b"\x28\xB5\x2F\xFD\x00\x58"[..], &block(0).repeat(count - 1), &block(1)].concat()
}

#[test]
fn a_row_or_a_nesting_past_its_limit_is_refused_and_the_other_logs_stay_readable() {
    needs!("fuse");
    let world = World::with(&Log::chat());
    world.write(world.root().join("bomb.jsonl.zst"), runs(b'x', 1 << 20));
    world.write(world.root().join("deep.jsonl.zst"), frame(b"[]\n"));
    for (name, depth) in [("at-limit", 10_000), ("past-limit", 10_001)] {
        world.write(name, format!("{}{}\n", "[".repeat(depth), "]".repeat(depth)));
    }
    world.run(
        "odd_input/parts/a_row_or_a_nesting_past_its_limit_is_refused_and_the_other_logs_stay_readable.sh",
    );
}

#[test]
fn a_lack_of_memory_is_not_taken_for_damage() {
    let world = World::new();
    let mut wide_window = runs(b'\n', 100);
    wide_window[5] = 17 << 3;
    world.write("log.jsonl.zst", wide_window);
    world.run("odd_input/parts/a_lack_of_memory_is_not_taken_for_damage.sh");
}
