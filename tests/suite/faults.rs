//! Full disks, failing system calls, signals and `kill -9`.

use crate::common::{Log, World, needs};

/// Every call by which a save changes or reads the disk.
const CALLS: &str = "openat write pread64 fsync fdatasync fchmod flock linkat rename renameat mkdir unlink";

/// Runs one `edit` for each time that a save makes each call, with `fault` injected there.
fn at_every_step(fault: &str) -> World {
    let mut world = World::with(&Log::poisoned("chat", 4));
    world.time_limit *= 4;
    world.set("CALLS", CALLS).set("FAULT", fault).run("faults/parts/at_every_step.sh");
    world
}

#[test]
fn an_error_at_any_step_leaves_the_log_wholly_old_or_wholly_new_and_says_which() {
    needs!("strace");
    at_every_step("error=EIO");
}

#[test]
fn after_a_kill_at_any_step_the_log_is_whole_and_the_harness_lists_the_root() {
    needs!("strace", "harness");
    at_every_step("signal=KILL")
        .run("faults/parts/after_a_kill_at_any_step_the_log_is_whole_and_the_harness_lists_the_root.sh");
}
