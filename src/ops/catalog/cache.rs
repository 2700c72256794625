//! Keeps the records of one root in one file of the cache folder.
//!
//! Records hold titles and first prompts. A process may have read one long before it writes the file, and `redact`
//! may have changed the log in between. So a record is written only if its log is still the file that it was read
//! from.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::record::LogRecord;
use crate::error::Result;
use crate::store::Store;
use crate::store::cache_files::CacheFiles;
use crate::sys::{Stamp, fs};

/// The version of the cache files. It includes the executable's size and mtime, because two builds of one release
/// may have different rules.
static VERSION: LazyLock<String> = LazyLock::new(|| {
    let program = std::env::current_exe().and_then(fs::metadata).ok();
    let program = program.map(|file| (file.len(), file.modified().ok()));
    format!("catalog {} {program:?}", env!("CARGO_PKG_VERSION"))
});

/// Deletes what is cached of every root.
pub fn forget_all(store: &Store) -> Result<()> {
    files(store).clear()
}

fn files(store: &Store) -> CacheFiles {
    CacheFiles::new(store.config.cache_dir.as_deref(), "catalog", &VERSION)
}

#[derive(Default)]
pub struct RootRecords {
    /// The key is the log's path. A string hashes faster than a path, and need not be UTF-8 to be written.
    by_log: FxHashMap<OsString, LogRecord>,
    is_changed: bool,
    /// The stamp that the cache file had when this process last read or wrote it.
    file: Option<Stamp>,
}

impl RootRecords {
    /// Loads the records from the cache file if another process has written it since, because it may then have more
    /// of them.
    pub fn refreshed(self, store: &Store, root: &Path) -> Self {
        let load = || {
            let files = files(store);
            let file = files.stamp(root).filter(|stamp| Some(*stamp) != self.file)?;
            Some(Self { by_log: files.read(root)?, is_changed: false, file: Some(file) })
        };
        load().unwrap_or(self)
    }

    pub fn save(&mut self, store: &Store, root: &Path) {
        let is_current = |(log, record): &(&OsString, &LogRecord)| {
            fs::metadata(Path::new(log)).is_ok_and(|now| Stamp::of(&now) == record.stamp)
        };
        let current = || self.by_log.iter().filter(is_current).collect::<FxHashMap<_, _>>();
        let files = files(store);
        if std::mem::take(&mut self.is_changed) && files.write(root, current) {
            self.file = files.stamp(root);
        }
    }

    pub fn get(&self, log: &Path) -> Option<&LogRecord> {
        self.by_log.get(log.as_os_str())
    }

    pub fn set(&mut self, log: &Path, record: Option<LogRecord>) {
        self.is_changed |= match record {
            Some(record) => {
                self.by_log.insert(log.into(), record);
                true
            }
            None => self.by_log.remove(log.as_os_str()).is_some(),
        };
    }

    /// Changes a record that has just been set, and so is going to be saved anyway.
    pub fn edit(&mut self, log: &Path, edit: impl FnOnce(&mut LogRecord)) {
        self.by_log.get_mut(log.as_os_str()).map(edit);
    }

    /// Drops the records below `path` that belong to none of `logs`, so that a deleted session's title leaves the
    /// cache.
    pub fn keep_only<'a>(&mut self, path: &Path, logs: impl Iterator<Item = &'a Path>) {
        let (logs, before) = (logs.map(Path::as_os_str).collect::<FxHashSet<&OsStr>>(), self.by_log.len());
        self.by_log.retain(|log, _| logs.contains(&**log) || !Path::new(log).starts_with(path));
        self.is_changed |= self.by_log.len() < before;
    }
}
