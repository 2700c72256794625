//! How long the kernel may use a file's name without asking.
//!
//! A name is looked up at each use, because a save rebinds it. Only a listing leases names, for a moment, which
//! spares `ls -l` and `grep -r` a request or two for each file. Whatever rebinds a name waits for that to end.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

pub const LEASE: Duration = Duration::from_millis(10);
/// The kernel counts in ticks of up to 10 ms, and rounds up at both ends.
const LEASE_AT_MOST: Duration = Duration::from_millis(30);

/// When a name was last leased.
#[derive(Default)]
pub struct Leases(Mutex<Option<Instant>>);

impl Leases {
    pub fn grant(&self) {
        *self.0.lock() = Some(Instant::now());
    }

    pub fn wait_until_expired(&self) {
        let last = *self.0.lock();
        std::thread::sleep(last.map_or(Duration::ZERO, |last| LEASE_AT_MOST.saturating_sub(last.elapsed())));
    }
}
