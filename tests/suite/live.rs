//! Saves beside a running harness, and beside each other.

use crate::common::{Log, World, installed_releases, needs};

fn world_with_more() -> World {
    let world = World::with(&Log::chat());
    world.write("appended", Log::new("chat", 4).turns(4).stored_frames()[7..].concat());
    world
}

#[test]
fn a_session_that_the_harness_holds_is_busy_and_readable_and_loses_nothing_to_a_loop_of_edits() {
    needs!("fuse", "harness", "jq");
    for (release, _) in installed_releases() {
        World::new().set("RELEASE", release).run("live/parts/a_session_that_the_harness_holds_is_busy_and_readable_and_loses_nothing_to_a_loop_of_edits.sh");
    }
}

#[test]
fn tail_follows_appends_and_with_capital_f_saves_too() {
    needs!("fuse");
    for flags in ["", "--read-only"] {
        world_with_more()
            .set("FLAGS", flags)
            .run("live/parts/tail_follows_appends_and_with_capital_f_saves_too.sh");
    }
}
