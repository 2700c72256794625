//! Notifies the kernel that its cached pages or sizes are out of date.
//!
//! Both calls wait for the reads that are filling those pages, so a `read` must never wait for them.

use std::ops::Range;
use std::sync::OnceLock;

use fuser::{INodeNo, Notifier};

/// Without a notifier, as in unit tests, there is no cache to keep right.
#[derive(Default)]
pub struct Kernel(pub OnceLock<Notifier>);

impl Kernel {
    /// Drops the cached pages that hold `range`, and the attributes. Replies with attributes that are on their
    /// way are not cached either.
    pub fn invalidate(&self, node: u64, range: Range<u64>) {
        let (offset, len) = match i64::try_from(range.end) {
            _ if range.is_empty() => (-1, 0),
            Ok(end) => (range.start as i64, end - range.start as i64),
            Err(_) => (range.start as i64, 0),
        };
        self.0.get().map(|kernel| kernel.inval_inode(INodeNo(node), offset, len));
    }

    /// Puts `bytes` into the cached pages, and raises the cached size to their end.
    pub fn store(&self, node: u64, offset: u64, bytes: &[u8]) {
        self.0.get().map(|kernel| kernel.store(INodeNo(node), offset, bytes));
    }
}
