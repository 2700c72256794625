//! Remembers the callers whose `open` was answered with `ESTALE`.
//!
//! The kernel then looks the path up again and retries, but nothing marks those requests as a retry. This table
//! lets the lookup recognise the caller and give it a node of its own. It is consulted at each lookup and `open` of
//! a log and is almost always empty, so in that case it allocates nothing.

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

    /// Returns whether an entry was removed. Callers outside our PID namespace stay: they cannot be told apart, so another of
    /// them may still be on its way.
    pub fn remove(&mut self, caller: Caller, path: &Path) -> bool {
        self.0.retain(|_, since| since.elapsed() < WITHIN);
        caller.is_visible() && !self.0.is_empty() && self.0.remove(&(caller, path.to_owned())).is_some()
    }
}
