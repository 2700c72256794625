//! The records of one root, in one file of the cache folder.
//!
//! A file that is damaged, is from another build or cannot be written costs time and nothing else.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed, xxh3_128};

use super::record::Record;
use crate::error::{Context, Result};
use crate::store::Store;
use crate::sys;
use crate::sys::Stamp;
use crate::sys::fs;

/// Seeds each file's checksum. Two builds of one version may have other rules, so the program counts too.
static BUILD: LazyLock<u64> = LazyLock::new(|| {
    let program = std::env::current_exe().and_then(fs::metadata).ok();
    let program = program.map(|file| (file.len(), file.modified().ok()));
    xxh3_64(format!("catalog {} {program:?}", env!("CARGO_PKG_VERSION")).as_bytes())
});

fn cache_folder(store: &Store) -> Option<PathBuf> {
    Some(store.config.cache_dir.as_ref()?.join("catalog"))
}

/// Deletes what is cached of every root.
pub fn forget_all(store: &Store) -> Result<()> {
    let Some(folder) = cache_folder(store).filter(|folder| folder.symlink_metadata().is_ok()) else {
        return Ok(());
    };
    fs::remove_dir_all(&folder).doing("delete the cached titles", &folder)
}

#[derive(Default)]
pub struct Records {
    /// By the log's path. A string hashes faster than a path, and need not be UTF-8 to be written.
    by_log: FxHashMap<OsString, Record>,
    is_changed: bool,
    /// Of the file when it was last read or written.
    file: Option<Stamp>,
}

impl Records {
    /// Those of the file, if another process has written it since: it may know more.
    pub fn refreshed(self, store: &Store, root: &Path) -> Self {
        let load = || {
            let path = file_of(store, root)?;
            let file = stamp_of(&path).filter(|stamp| Some(*stamp) != self.file)?;
            let bytes = sys::read_regular(&path).ok()?;
            let (body, sum) = bytes.split_last_chunk()?;
            let by_log = (*sum == checksum(body)).then(|| postcard::from_bytes(body).ok())??;
            Some(Self { by_log, is_changed: false, file: Some(file) })
        };
        load().unwrap_or(self)
    }

    pub fn save(&mut self, store: &Store, root: &Path) {
        let (Some(folder), Some(target)) = (cache_folder(store), file_of(store, root)) else { return };
        let write = |by_log| -> io::Result<()> {
            let mut bytes = postcard::to_stdvec(by_log).map_err(io::Error::other)?;
            bytes.extend(checksum(&bytes));
            sys::create_private_folders(&folder)?;
            let mut file = sys::named_temporary_file(&folder)?;
            file.write_all(&bytes)?;
            // Renaming over a file makes ext4 write it out at once, which a cache has no need of.
            drop(fs::remove_file(&target));
            sys::persist(file, &target)
        };
        if std::mem::take(&mut self.is_changed) {
            match write(&self.by_log) {
                Ok(()) => self.file = stamp_of(&target),
                Err(error) => {
                    log::debug!("cannot keep a catalog in {}: {error}", crate::printable::path(&folder))
                }
            }
        }
    }

    pub fn get(&self, log: &Path) -> Option<&Record> {
        self.by_log.get(log.as_os_str())
    }

    pub fn set(&mut self, log: &Path, record: Option<Record>) {
        self.is_changed |= match record {
            Some(record) => {
                self.by_log.insert(log.into(), record);
                true
            }
            None => self.by_log.remove(log.as_os_str()).is_some(),
        };
    }

    /// Of a record that has just been set.
    pub fn edit(&mut self, log: &Path, edit: impl FnOnce(&mut Record)) {
        self.by_log.get_mut(log.as_os_str()).map(edit);
    }

    /// Drops the records below `path` of any log but these, so that a deleted session's title goes too.
    pub fn keep_only<'a>(&mut self, path: &Path, logs: impl Iterator<Item = &'a Path>) {
        let (logs, before) = (logs.map(Path::as_os_str).collect::<FxHashSet<&OsStr>>(), self.by_log.len());
        self.by_log.retain(|log, _| logs.contains(&**log) || !Path::new(log).starts_with(path));
        self.is_changed |= self.by_log.len() < before;
    }
}

fn file_of(store: &Store, root: &Path) -> Option<PathBuf> {
    Some(cache_folder(store)?.join(format!("{:032x}", xxh3_128(root.as_os_str().as_encoded_bytes()))))
}

fn stamp_of(file: &Path) -> Option<Stamp> {
    fs::symlink_metadata(file).ok().as_ref().map(Stamp::of)
}

fn checksum(body: &[u8]) -> [u8; 8] {
    xxh3_64_with_seed(body, *BUILD).to_le_bytes()
}
