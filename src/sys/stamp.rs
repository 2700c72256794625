//! File identity.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::fs::Metadata;

/// What tells one state of a stored file from another. The change time cannot be forged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub inode: u64,
    pub len: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        let (modified, changed) = super::change_times(metadata);
        Self { inode: super::inode(metadata), len: metadata.len(), modified, changed }
    }

    /// Equal but for the change time, which a new hard link moves too.
    pub fn same_data(&self, other: &Self) -> bool {
        Self { changed: other.changed, ..*self } == *other
    }

    /// Whether another write would have to move the change time, however coarse the clock is.
    pub fn has_settled(&self) -> bool {
        let (seconds, nanos) = self.changed;
        let tick = Duration::from_millis(if nanos == 0 { 2000 } else { 20 });
        let changed = Duration::new(seconds.try_into().unwrap_or(0), nanos.try_into().unwrap_or(0));
        SystemTime::UNIX_EPOCH.elapsed().is_ok_and(|now| now.abs_diff(changed) > tick)
    }
}
