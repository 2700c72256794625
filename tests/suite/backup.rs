//! Backups of `sessions/`, and restores by copying them back.

use crate::common::{Log, World, needs};

/// A store with sound, poisoned and upgraded sessions, a lock file, and a log of several restic blobs.
fn used_store() -> World {
    let world = World::with(&Log::chat());
    world.add(&Log::new("chat", 0).turns(2));
    world.add(&Log::poisoned("poisoned", 3));
    let noise = |turn: u128| {
        (0..600u128).map(|n| format!("{:x}", (n + 600 * turn + 9).wrapping_pow(41))).collect::<String>()
    };
    world.add(&(0..400).fold(Log::new("large", 4), |log, turn| log.turn("q", &noise(turn))));
    world.write(world.root().join("--tmp--/chat/session.lock"), "");
    world.sh("find $ROOT -type f -exec touch -d '2024-05-06 07:08:09' {} +; mkdir empty; sessionfs mount $MNT; sessionfs mount empty restored");
    world
}

#[test]
fn rsync_round_trips_and_finds_nothing_changed_after_a_remount() {
    needs!("fuse", "rsync", "harness", "jq");
    used_store().run("backup/parts/rsync_round_trips.sh");
}

#[test]
fn tar_round_trips() {
    needs!("fuse", "harness", "jq");
    used_store().run("backup/parts/tar_round_trips.sh");
}

#[test]
fn cp_round_trips() {
    needs!("fuse", "harness", "jq");
    used_store().run("backup/parts/cp_round_trips.sh");
}

#[test]
fn restic_round_trips_and_finds_nothing_changed_after_a_remount() {
    needs!("fuse", "restic", "harness", "jq");
    used_store().run("backup/parts/restic_round_trips.sh");
}

#[test]
fn a_new_log_is_framed_by_turn_and_compressed_like_its_root() {
    needs!("fuse");
    let world = World::new();
    world.write("backup/--tmp--/chat/session.v4.jsonl", Log::chat().text());
    world.write("backup/--tmp--/other/session.v4.jsonl", Log::new("other", 4).text());
    world.run("backup/parts/a_new_log_is_framed_by_turn_and_compressed_like_its_root.sh");
}
