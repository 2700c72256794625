//! libFuzzer's entry point. `$FUZZ_TARGET` names a function of `src/fuzz.rs`; run it with `scripts/fuzz`.

#![no_main]

use std::sync::LazyLock;

use sessionfs::fuzz;

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| match std::env::var("FUZZ_TARGET").as_deref() {
    Ok("frames") => fuzz::frames,
    Ok("salvage") => fuzz::salvage,
    Ok("rows") => fuzz::rows,
    Ok("state") => fuzz::state,
    Ok("names") => fuzz::names,
    Ok("turns") => fuzz::turns,
    Ok("search") => fuzz::search,
    Ok("rollout") => fuzz::rollout,
    Ok("import") => fuzz::import,
    Ok("anonymize") => fuzz::anonymize,
    Ok("home") => fuzz::home,
    Ok("outside") => fuzz::outside,
    Ok("working") => fuzz::working,
    Ok("arguments") => fuzz::arguments,
    other => panic!("no such target: {other:?}"),
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| TARGET(input));
