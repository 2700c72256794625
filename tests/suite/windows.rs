//! The Windows build under Wine, where a test needs fixtures from Rust. The rest are in `tests/sessions/windows/`.

use std::time::Duration;

use crate::common::{Log, needs};
use crate::repair::faults::world_of_all_faults;

#[test]
fn repairs_give_the_same_bytes_as_on_linux_and_the_harness_opens_them() {
    needs!("windows", "harness", "zstd", "jq");
    let mut world = world_of_all_faults();
    for id in ["misplaced", "misnamed", "decoded", "flipped", "padded", "stray"] {
        world.add(&Log::poisoned(id, 4));
    }
    world.time_limit = Duration::from_secs(600);
    world.run("windows/parts/repairs_give_the_same_bytes.sh");
}
