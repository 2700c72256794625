//! A few hundred mutants, judged by sessionfs and by the real harness. `docs/rules.md` has a long run.

mod common;

use std::time::Duration;

use common::{World, needs};

#[test]
fn check_and_the_judge_agree_with_the_real_harness() {
    needs!("harness", "python3");
    let mut world = World::new();
    world.time_limit = Duration::from_secs(900);
    let out = world.sh(r#"
        conformance() {
            HOME=$REAL_HOME XDG_CACHE_HOME=$HARNESS_CACHE "$REPOSITORY/scripts/conformance" \
                --binary "$(command -v sessionfs)" --seed ci --cache verdicts "$@"
        }
        conformance --count 300
        conformance --count 150 --saves
    "#);
    assert!(out.contains("| all |  | 600 |"), "{out}");
}
