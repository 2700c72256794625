//! What a view has worked out from a log, kept for as long as the stored file is the same.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use lru::LruCache;
use parking_lot::Mutex;

use crate::agents::Version;
use crate::sys::Stamp;

pub struct PerVersion<T>(Mutex<LruCache<PathBuf, (Stamp, T)>>);

impl<T: Clone> PerVersion<T> {
    /// Keeps the values of that many logs.
    pub fn new(logs: usize) -> Self {
        let mut cache = LruCache::unbounded();
        cache.resize(NonZeroUsize::new(logs).unwrap_or(NonZeroUsize::MIN));
        Self(Mutex::new(cache))
    }

    pub fn get(&self, log: &Path, stamp: Stamp) -> Option<T> {
        self.0.lock().get(log).filter(|(kept, _)| *kept == stamp).map(|(_, value)| value.clone())
    }

    /// Keeps nothing of a file that could still be written under the same stamp. No lock is held in `make`.
    pub fn get_or<E>(&self, log: &Version, make: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        if let Some(value) = self.get(&log.path, log.stamp) {
            return Ok(value);
        }
        let (has_settled, value) = (log.stamp.has_settled(), make()?);
        if has_settled {
            self.0.lock().put(log.path.clone(), (log.stamp, value.clone()));
        }
        Ok(value)
    }
}
