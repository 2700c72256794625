//! How a file is opened, and what a read gives.

use std::ops::Range;
use std::sync::Arc;

use crate::frames::Piece;

#[derive(Clone, Copy, Debug, Default)]
pub struct OpenMode {
    pub read: bool,
    pub write: bool,
    pub append: bool,
    pub truncate: bool,
    /// `O_EXCL`: the file must not exist yet.
    pub exclusive: bool,
}

impl OpenMode {
    pub const WRITE: Self =
        Self { read: false, write: true, append: false, truncate: false, exclusive: false };

    /// Whether these are the flags of `mkstemp`. Tools that copy a file to its final name do not ask to read it.
    pub fn is_like_mkstemp(self) -> bool {
        self.read && self.write && self.exclusive
    }

    pub fn changes(self) -> bool {
        self.write || self.truncate
    }
}

/// What the kernel's page cache does for a handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caching {
    /// Every read and write goes to the mount.
    None,
    /// The handle uses the cache, which is emptied at the `open`.
    Anew,
    /// The handle uses the cache, with the pages that are already in it.
    Keep,
}

/// Bytes that were read, as parts of shared buffers.
pub type Parts = Vec<(Piece, Range<usize>)>;

pub fn one_part(bytes: Vec<u8>) -> Parts {
    let all = 0..bytes.len();
    vec![(Arc::new(bytes), all)]
}

pub fn clip(wanted: &Range<u64>, len: u64) -> Range<u64> {
    wanted.start.min(len)..wanted.end.min(len)
}
