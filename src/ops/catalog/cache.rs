//! The records of one root, in one file of the cache folder.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::files;
use super::record::Record;
use crate::store::Store;
use crate::sys::{Stamp, fs};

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
            let by_log = postcard::from_bytes(&files::read(&path)?).ok()?;
            Some(Self { by_log, is_changed: false, file: Some(file) })
        };
        load().unwrap_or(self)
    }

    pub fn save(&mut self, store: &Store, root: &Path) {
        if std::mem::take(&mut self.is_changed)
            && let (Some(target), Ok(bytes)) = (file_of(store, root), postcard::to_stdvec(&self.by_log))
            && files::write(&target, bytes)
        {
            self.file = stamp_of(&target);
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
    Some(files::folder(store)?.join(files::name_for(root)))
}

fn stamp_of(file: &Path) -> Option<Stamp> {
    fs::symlink_metadata(file).ok().as_ref().map(Stamp::of)
}
