//! Keeps the index of each log in memory and, between runs, in the cache folder.
//!
//! A cached index is used as it is only if the file still has the stamp that it was made for. Otherwise it merely
//! saves some decoding in a new scan. A cache file that is damaged, foreign or cannot be written only costs time.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lru::LruCache;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::cache_files::CacheFiles;
use crate::agents::layout;
use crate::error::{Context, Result};
use crate::frames::{self, Cache, Index, Limit, Prior, Tap};
use crate::sys::Stamp;
use crate::sys::fs::{self, File, Metadata};

/// This is part of each cache file's checksum, so that the files of other releases are not read.
const FORMAT: &str = concat!("index 3 ", env!("CARGO_PKG_VERSION"));
const IN_MEMORY: NonZeroUsize = NonZeroUsize::new(16_384).expect("not zero");
/// A smaller log is hashed whole whenever it changes, whatever the [`Growth`].
const HASHED_WHOLE: u64 = 4 << 20;
/// A scan is tried at most this often if the file is cut or rewritten while it runs.
const ATTEMPTS: usize = 4;

/// How to treat a log that has grown since it was indexed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Growth {
    /// Every stored byte is hashed.
    Verify,
    /// If the edges of the old bytes are unchanged, the log is assumed to have been appended to. Following it then
    /// costs the same at any size.
    GuessAppend,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct CachedIndex {
    pub stamp: Stamp,
    pub grew: bool,
    /// This is true if the stamp was old enough that any later write must change it.
    settled: bool,
    /// This is true if the index was made under [`Growth::GuessAppend`], without reading the older bytes.
    is_guess: bool,
    index: std::result::Result<Arc<Index>, Limit>,
}

impl CachedIndex {
    pub fn index(&self, path: &Path) -> Result<Arc<Index>> {
        self.index.clone().map_err(frames::Error::from).doing("read it", path)
    }

    fn holds_for(&self, stamp: Stamp, growth: Growth) -> bool {
        self.settled && self.stamp == stamp && (!self.is_guess || growth == Growth::GuessAppend)
    }

    /// Returns whether the offsets make sense, which the cache file's checksum does not prove.
    fn is_consistent(&self) -> bool {
        let fits = |index: &Arc<Index>| index.is_consistent() && index.stored_len() == self.stamp.len;
        self.index.as_ref().map_or(true, fits)
    }
}

/// The place for one log's index. It is locked while the log is scanned, so that each log is scanned once and no
/// other log waits.
type Slot = Arc<Mutex<Option<CachedIndex>>>;

pub(super) struct Indexes {
    files: CacheFiles,
    slots: Mutex<LruCache<PathBuf, Slot>>,
}

impl Indexes {
    pub fn new(cache_dir: Option<PathBuf>) -> Self {
        Self {
            files: CacheFiles::new(cache_dir.as_deref(), "index", FORMAT),
            slots: Mutex::new(LruCache::sparse(IN_MEMORY)),
        }
    }

    /// Returns whether there is an index of any version of the log.
    pub fn has_any(&self, path: &Path) -> bool {
        self.recall(path, &mut self.slot(path).lock()).is_some()
    }

    /// Returns the cached index if it is valid for `stamp`. It does not wait for a scan that is under way.
    pub fn known(&self, path: &Path, stamp: Stamp) -> Option<CachedIndex> {
        let slot = self.slot(path);
        let mut slot = slot.try_lock()?;
        self.recall(path, &mut slot).filter(|known| known.holds_for(stamp, Growth::Verify)).cloned()
    }

    pub fn of(
        &self,
        path: &Path,
        file: &Arc<File>,
        growth: Growth,
        tap: Option<&Tap>,
        cache: &Cache,
    ) -> Result<(CachedIndex, Metadata)> {
        let slot = self.slot(path);
        let mut slot = slot.lock();
        let before = self.recall(path, &mut slot).cloned();
        let mut attempts = 1..ATTEMPTS;
        let (known, metadata) = loop {
            let metadata = file.metadata().doing("inspect it", path)?;
            let stamp = Stamp::of(&metadata);
            if let Some(known) = before.as_ref().filter(|known| known.holds_for(stamp, growth)) {
                return Ok((known.clone(), metadata));
            }
            match scan(path, file, stamp, before.as_ref(), growth, tap, cache) {
                Err(frames::Error::Changed) if attempts.next().is_some() => {}
                known => break (known.doing("read it", path)?, metadata),
            }
        };
        // A small append to a large log is not written to the cache folder, or a live log's index would be
        // rewritten at every append.
        let chunks = |known: &CachedIndex| known.index.as_ref().map(|index| index.chunks().len()).ok();
        let is_small_append = |old: &CachedIndex| {
            old.grew && known.grew && old.stamp != known.stamp && chunks(old) == chunks(&known)
        };
        if !before.as_ref().is_some_and(|old| known.stamp.len > HASHED_WHOLE && is_small_append(old)) {
            self.files.write(path, || &known);
        }
        Ok((slot.insert(known).clone(), metadata))
    }

    /// Stores the index of a file that we have just put in place.
    pub fn adopt(&self, path: &Path, stamp: Stamp, index: Arc<Index>) {
        let known = CachedIndex { stamp, grew: false, settled: false, is_guess: false, index: Ok(index) };
        self.files.write(path, || &known);
        *self.slot(path).lock() = Some(known);
    }

    pub fn forget(&self, path: &Path) {
        self.files.remove(path);
        self.slots.lock().pop(path);
    }

    /// Forgets the index if the file still has `stamp`. A mismatch is then the index's fault, and not due to a
    /// change.
    pub fn forget_unless_changed(&self, path: &Path, stamp: Stamp) {
        if fs::symlink_metadata(path).is_ok_and(|found| Stamp::of(&found) == stamp) {
            self.forget(path);
        }
    }

    fn slot(&self, path: &Path) -> Slot {
        self.slots.lock().get_or_insert_ref(path, Slot::default).clone()
    }

    fn recall<'a>(&self, path: &Path, slot: &'a mut Option<CachedIndex>) -> Option<&'a CachedIndex> {
        if slot.is_none() {
            *slot = self.files.read(path).filter(CachedIndex::is_consistent);
        }
        slot.as_ref()
    }
}

fn scan(
    path: &Path,
    file: &Arc<File>,
    stamp: Stamp,
    before: Option<&CachedIndex>,
    growth: Growth,
    tap: Option<&Tap>,
    cache: &Cache,
) -> frames::Result<CachedIndex> {
    let settled = stamp.has_settled();
    let is_same = before.is_some_and(|old| old.stamp == stamp);
    let is_longer = before.is_some_and(|old| old.stamp.inode == stamp.inode && old.stamp.len < stamp.len);
    let old_index = before.and_then(|old| old.index.as_deref().ok());
    let is_guess = growth == Growth::GuessAppend && (is_same || is_longer) && stamp.len > HASHED_WHOLE;
    let prior = match old_index {
        Some(index) if is_guess => Prior::Start(index),
        Some(index) => Prior::Similar(index),
        None => tap.map_or(Prior::Nothing, Prior::Tapped),
    };
    let index = match frames::scan(file, stamp.len, layout::encoding_of(path, file), prior, cache) {
        Ok(index) => Ok(Arc::new(index)),
        Err(frames::Error::Limit(limit)) => Err(limit),
        Err(error) => return Err(error),
    };
    let was_appended_to =
        is_longer && old_index.is_some_and(|old| old.stored_len() > 0 && old.has_edges_of(file));
    Ok(CachedIndex {
        stamp,
        grew: was_appended_to || is_same && before.is_some_and(|old| old.grew),
        settled,
        is_guess,
        index,
    })
}
