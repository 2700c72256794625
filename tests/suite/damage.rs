//! Damaged and foreign containers, as a user meets them.

use crate::common::logs::frame;
use crate::common::{Log, World, needs};

/// The chat log, with `spoil` applied to frame 4, which holds "answer 2".
fn spoiled(spoil: impl Fn(&mut Vec<u8>)) -> World {
    let (log, world) = (Log::chat(), World::new());
    let mut frames = log.stored_frames();
    spoil(&mut frames[4]);
    world.write(world.root().join(log.path()), frames.concat());
    world.write("damaged-bytes", &frames[4]);
    world.write("text", log.text());
    world
}

fn holds(world: &World, part: &str) -> bool {
    memchr::memmem::find(&world.read(world.root().join(Log::chat().path())), &world.read(part)).is_some()
}

#[test]
fn a_frame_whose_text_survives_is_salvaged_whole_and_accepted_by_deleting_its_marker() {
    needs!("fuse", "zstd");
    type Spoil = fn(&mut Vec<u8>);
    let faults: [(&str, Spoil); 5] = [
        ("checksum does not match", |frame| *frame.last_mut().unwrap() ^= 1),
        ("frame is broken", |frame| frame[0] ^= 1),
        ("frame is broken", |frame| frame[4] |= 0x10),
        ("frame is broken", |frame| frame[6] |= 0b110),
        // A block length that points past the end makes the rest of the file look like a torn tail.
        ("frame is broken", |frame| frame[8] |= 1),
    ];
    for (cause, spoil) in faults {
        let world = spoiled(spoil);
        world.set("CAUSE", cause).run("damage/parts/a_frame_whose_text_survives_is_salvaged_whole_and_accepted_by_deleting_its_marker.sh");
        assert!(holds(&world, "damaged-bytes"));
        world.run("damage/parts/a_frame_whose_text_survives_is_salvaged_whole_and_accepted_by_deleting_its_marker_2.sh");
    }
}

#[test]
fn zeros_and_foreign_bytes_get_a_marker_and_reading_goes_on_at_the_next_frame() {
    needs!("fuse", "zstd");
    let junk: [(&str, &[u8]); 3] = [
        ("zeros", &[0; 5000]),
        ("not a zstd frame", b"\x01\x02\x28\xB5\x2F\xFDjunk"),
        ("gzip", b"\x1F\x8B\x08\0\0\0"),
    ];
    for (cause, bytes) in junk {
        spoiled(|frame| frame.extend(bytes)).set("CAUSE", cause).run(
            "damage/parts/zeros_and_foreign_bytes_get_a_marker_and_reading_goes_on_at_the_next_frame.sh",
        );
    }
}

#[test]
fn accepting_a_loss_is_allowed_although_it_uncovers_a_gap() {
    needs!("fuse");
    spoiled(|frame| frame.fill(0))
        .run("damage/parts/accepting_a_loss_is_allowed_although_it_uncovers_a_gap.sh");
}

#[test]
fn damage_does_not_excuse_deleting_the_sound_rows_beside_it() {
    spoiled(|frame| frame.fill(0))
        .run("damage/parts/damage_does_not_excuse_deleting_the_sound_rows_beside_it.sh");
}

#[test]
fn a_torn_tail_has_no_marker_and_keeps_its_bytes_until_rows_follow_it() {
    needs!("fuse", "zstd");
    for log in [Log::chat(), Log::chat().plain()] {
        let (longer, world) = (log.clone().turns(1).stored(), World::new());
        world.write(world.root().join(log.path()), &longer[..log.stored().len() + 40]);
        world.write("torn", &longer[log.stored().len()..][..40]);
        world.write("text", log.text());
        world.run("damage/parts/a_torn_tail_has_no_marker_and_keeps_its_bytes_until_rows_follow_it.sh");
    }
}

#[test]
fn zstd_as_other_tools_write_it_reads_and_edits() {
    needs!("fuse", "zstd", "pzstd");
    let world = World::new();
    let rows: String =
        (0..60_000).map(|n| format!("{{\"n\":{n},\"text\":\"{}\"}}\n", "words ".repeat(n % 40))).collect();
    let skippable = |kind: u8, body: &[u8]| {
        [&[kind, 0x2A, 0x4D, 0x18], &(body.len() as u32).to_le_bytes()[..], body].concat()
    };
    let cut_anywhere: Vec<_> = rows.as_bytes().chunks(100_003).map(frame).collect();
    world.write(
        "logs/seekable.jsonl.zst",
        [cut_anywhere.concat(), skippable(0x5E, b"table\xB1\xEA\x92\x8F")].concat(),
    );
    world.write(
        "logs/sparse.jsonl.zst",
        [skippable(0x51, b"mine"), frame(b""), frame(rows.as_bytes()), frame(b"")].concat(),
    );
    world.write("text", rows);
    world.run("damage/parts/zstd_as_other_tools_write_it_reads_and_edits.sh");
}

#[test]
fn what_is_no_plain_zstd_is_named_for_what_it_is() {
    needs!("zstd");
    let world = World::new();
    world.write("text", Log::new("chat", 4).turns(50).text());
    world.run("damage/parts/what_is_no_plain_zstd_is_named_for_what_it_is.sh");
}

#[test]
fn a_corrupt_or_stale_cache_gives_right_answers() {
    needs!("fuse");
    let world = World::with(&Log::chat().plain());
    world.write("text", Log::chat().text());
    let [first, second] = ["[1]\n[2]\n", "[1,2,3]\n"].map(|text| frame(text.as_bytes()));
    assert_eq!(first.len(), second.len());
    world.write(world.root().join("a.jsonl.zst"), first);
    world.write("second", second);
    world.run("damage/parts/a_corrupt_or_stale_cache_gives_right_answers.sh");
}
