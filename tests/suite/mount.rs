//! Mounting, reading, and the repair that sessionfs exists for.

use crate::common::logs::{frame, split_frames};
use crate::common::{Log, World, installed_releases, needs};

#[test]
fn the_incident_is_mended_by_sed_by_jq_and_under_frames_in_every_release() {
    needs!("fuse", "harness", "jq");
    for (release, _) in installed_releases() {
        let mut world = World::new();
        world.time_limit *= 3;
        world
            .set("RELEASE", release)
            .run("mount/parts/the_incident_is_mended_by_sed_by_jq_and_under_frames_in_every_release.sh");
    }
}

#[test]
fn untouched_frames_keep_their_bytes_and_the_same_edit_gives_the_same_file() {
    needs!("fuse");
    let log = Log::poisoned("chat", 4);
    let [first, second] = [(); 2].map(|()| {
        let world = World::with(&log);
        world.sh(r#"sessionfs mount $MNT; sed -i "$MEND" $LOG"#);
        std::fs::read(world.root().join(log.path())).unwrap()
    });
    assert_eq!(first, second);
    let same = split_frames(&first).into_iter().zip(log.stored_frames()).map(|(new, old)| new == old);
    assert_eq!(
        same.collect::<Vec<_>>(),
        log.frames.iter().map(|text| !text.contains("brave")).collect::<Vec<_>>()
    );
}

#[test]
fn reads_at_any_offset_are_exact_in_small_frames_one_huge_frame_and_plain_text() {
    needs!("fuse", "python3");
    let log =
        (0..1500).fold(Log::new("chat", 4), |log, n| log.turn("q", &format!("{:x} ", n * 7919).repeat(900)));
    let world = World::with(&log);
    let (header, events) = log.frames.split_first().unwrap();
    let upgraded = [frame(header.as_bytes()), frame(events.concat().as_bytes())].concat();
    world.write(world.root().join("--tmp--/upgraded/session.v4.jsonl.zstd"), upgraded);
    world.write(world.root().join("--tmp--/plain/session.v4.jsonl"), log.text());
    world.write("text", log.text());
    world.run("mount/parts/reads_at_any_offset_are_exact_in_small_frames_one_huge_frame_and_plain_text.sh");
}

#[test]
fn frames_are_found_by_their_headers_not_by_the_magic_number() {
    needs!("fuse");
    let inner = frame(b"{\"inner\":1}\n");
    let text = [&b"{\"a\":\""[..], &inner, b"\"}\n"].concat();
    let raw_block = ((text.len() as u32) << 3 | 1).to_le_bytes();
    let world = World::new();
    world.write(
        "logs/a.jsonl.zst",
        [&b"\x28\xB5\x2F\xFD\x00\x58"[..], &raw_block[..3], &text, &frame(b"2\n")].concat(),
    );
    world.write("text", [&text[..], b"2\n"].concat());
    world.run("mount/parts/frames_are_found_by_their_headers_not_by_the_magic_number.sh");
}

#[test]
fn slow_saves_of_many_logs_do_not_stall_another() {
    needs!("fuse");
    let world = World::with(&Log::chat());
    (0..8).for_each(|n| _ = world.add(&Log::new(&format!("slow-{n}"), 4).turns(1)));
    world.run("mount/parts/slow_saves_of_many_logs_do_not_stall_another.sh");
}
