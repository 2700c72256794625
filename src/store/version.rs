//! Opens logs, and follows them as they change.

use std::fs::{File, Metadata};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Store;
use crate::agents::{Host, Options, Version};
use crate::error::{Context, Result};
use crate::frames::{Index, Text};
use crate::sys::{self, Stamp};

impl Host for Store {
    fn options(&self) -> &Options {
        &self.config.rules
    }

    fn open(&self, log: &Path) -> Result<Version> {
        Store::open(self, log)
    }

    fn spool_dir(&self) -> PathBuf {
        self.state.spool_dir()
    }
}

impl Store {
    pub fn open(&self, path: &Path) -> Result<Version> {
        let file = Arc::new(sys::open_regular(path).doing("open it", path)?);
        self.version_of(path, &file, |index| Text::new(file.clone(), index, self.cache.clone()))
    }

    fn version_of(
        &self,
        path: &Path,
        file: &Arc<File>,
        text: impl FnOnce(Arc<Index>) -> Arc<Text>,
    ) -> Result<Version> {
        let (known, metadata) = self.indexes.of(path, file, &self.cache)?;
        let text = text(known.index(path)?);
        Ok(Version { path: path.to_owned(), stamp: known.stamp, metadata, text, grew: known.grew })
    }

    /// The same stored file as it is now, whether or not its path still leads to it.
    pub fn refresh(&self, version: &Version) -> Result<Version> {
        let Version { path, text, .. } = version;
        let now = Stamp::of(&text.file().metadata().doing("inspect it", path)?);
        let is_replaced =
            || !std::fs::symlink_metadata(path).is_ok_and(|found| sys::inode(&found) == now.inode);
        if now == version.stamp || now.same_data(&version.stamp) && is_replaced() {
            return Ok(version.clone());
        }
        self.version_of(path, text.file(), |index| text.reindexed(index))
    }

    /// Like [`Self::refresh`], for when the index turned out not to match the file.
    pub fn reindex(&self, version: &Version) -> Result<Version> {
        self.indexes.forget(&version.path);
        self.version_of(&version.path, version.text.file(), |index| version.text.reindexed(index))
    }

    /// The decoded size of the file that `metadata` describes, if that is known without opening it.
    pub fn known_len(&self, path: &Path, metadata: &Metadata) -> Option<u64> {
        Some(self.indexes.known(path, Stamp::of(metadata))?.index(path).ok()?.text_len())
    }
}
