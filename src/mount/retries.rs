//! Who was sent back with `ESTALE` to look a path up again, and has yet to open it.
//!
//! It is asked at each lookup and `open` of a log and is almost always empty, so then it allocates nothing.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::processes::Caller;

/// How long a caller may take to come back.
const WITHIN: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Retries(FxHashMap<(Caller, PathBuf), Instant>);

impl Retries {
    pub fn insert(&mut self, caller: Caller, path: PathBuf) {
        self.0.insert((caller, path), Instant::now());
    }

    pub fn contains(&self, caller: Caller, path: &Path) -> bool {
        !self.0.is_empty()
            && self.0.get(&(caller, path.to_owned())).is_some_and(|since| since.elapsed() < WITHIN)
    }

    /// Whether it was removed. Callers outside our PID namespace stay: they cannot be told apart, so another of
    /// them may still be on its way.
    pub fn remove(&mut self, caller: Caller, path: &Path) -> bool {
        self.0.retain(|_, since| since.elapsed() < WITHIN);
        caller.is_visible() && !self.0.is_empty() && self.0.remove(&(caller, path.to_owned())).is_some()
    }
}
