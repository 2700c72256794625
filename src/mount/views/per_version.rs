//! What a view has worked out from a log, kept for as long as the stored file is the same.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use lru::LruCache;
use parking_lot::Mutex;

use crate::agents::Version;
use crate::sys::Stamp;

pub struct PerVersion<T>(Mutex<LruCache<PathBuf, CachedValue<T>>>);

struct CachedValue<T> {
    /// [`Index::fingerprint`](crate::frames::Index::fingerprint)
    bytes: u128,
    /// `None` if the file could still have been written under the same stamp.
    stamp: Option<Stamp>,
    value: T,
}

impl<T: Clone> PerVersion<T> {
    /// Keeps the values of that many logs.
    pub fn new(logs: usize) -> Self {
        let mut cache = LruCache::unbounded();
        cache.resize(NonZeroUsize::new(logs).unwrap_or(NonZeroUsize::MIN));
        Self(Mutex::new(cache))
    }

    /// For a log that is not open.
    pub fn get(&self, log: &Path, stamp: Stamp) -> Option<T> {
        self.0.lock().get(log).filter(|kept| kept.stamp == Some(stamp)).map(|kept| kept.value.clone())
    }

    /// No lock is held in `make`.
    pub fn get_or<E>(&self, log: &Version, make: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        if let Some(value) = self.get(&log.path, log.stamp) {
            return Ok(value);
        }
        let (bytes, stamp) = (log.text.index().fingerprint(), Some(log.stamp).filter(Stamp::has_settled));
        let kept =
            self.0.lock().get(&log.path).filter(|kept| kept.bytes == bytes).map(|kept| kept.value.clone());
        let value = kept.map_or_else(make, Ok)?;
        self.0.lock().put(log.path.clone(), CachedValue { bytes, stamp, value: value.clone() });
        Ok(value)
    }

    pub fn put(&self, log: &Version, value: T) {
        self.0
            .lock()
            .put(log.path.clone(), CachedValue { bytes: log.text.index().fingerprint(), stamp: None, value });
    }
}
