//! libFuzzer's entry point. `$FUZZ_TARGET` names a function of `src/fuzz.rs`; run it with `scripts/fuzz`.

#![no_main]

use std::sync::LazyLock;

use sessionfs::fuzz::{TARGETS, Target};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let wanted = std::env::var("FUZZ_TARGET").unwrap_or_default();
    let found = TARGETS.iter().find(|(name, _)| *name == wanted);
    found.unwrap_or_else(|| panic!("there is no target named {wanted:?}")).1
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| TARGET(input));
