//! Other people's logs, other users, and other ways to mount.

use crate::common::logs::frame;
use crate::common::{Log, World, needs};

#[test]
fn the_root_can_be_a_home_a_project_a_session_a_flat_folder_or_one_log() {
    needs!("fuse");
    let world = World::with(&Log::chat());
    world.write("codex/2025/01/02/rollout-1.jsonl.zst", frame(b"{\"type\":\"session_meta\"}\n"));
    world.run("debug_host/parts/the_root_can_be_a_home_a_project_a_session_a_flat_folder_or_one_log.sh");
}
