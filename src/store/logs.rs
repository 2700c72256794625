//! Opens logs, and follows them as they change.

use std::path::Path;
use std::sync::Arc;

use super::indexes::{Growth, Indexes};
use super::{Config, archives, side_by_side};
use crate::agents::{Version, layout};
use crate::error::{Context, Result};
use crate::frames::{self, Cache, Encoding, Index, Prior, Rows, Tap, TappedText, Text};
use crate::sys::fs::{self, File, Metadata};
use crate::sys::{self, Stamp};

/// From this stored size on, a log's rows are read in the same pass that indexes it.
const TAPPED_FROM: u64 = 1 << 20;

/// The decoded text and the indexes that all open logs share.
pub(super) struct Logs {
    cache: Arc<Cache>,
    indexes: Indexes,
}

impl Logs {
    pub fn new(config: &Config) -> Self {
        Self {
            cache: Cache::new(config.cache_size, config.threads),
            indexes: Indexes::new(config.cache_dir.clone()),
        }
    }

    pub fn cache(&self) -> &Cache {
        &self.cache
    }

    pub fn open(&self, path: &Path, growth: Growth) -> Result<Version> {
        let file = Arc::new(sys::open_regular(path).doing("open it", path)?);
        archives::refuse(path, &file)?;
        self.version_of(path, &file, growth, |index| Text::new(file.clone(), index, self.cache.clone()))
    }

    pub fn open_and_read<T>(
        &self,
        path: &Path,
        read: impl FnOnce(Rows<TappedText>) -> T,
    ) -> Result<(Version, Option<T>)> {
        let file = Arc::new(sys::open_regular(path).doing("open it", path)?);
        archives::refuse(path, &file)?;
        let (len, mut outcome) = (file.metadata().doing("inspect it", path)?.len(), None);
        let is_worth_it = len >= TAPPED_FROM
            && self.cache.threads() > 1
            && layout::encoding_of(path, &file) == Encoding::Zstd;
        if is_worth_it && !self.indexes.has_any(path) {
            let (tap, text) = Tap::new(len);
            let index = || {
                self.indexes
                    .of(path, &file, Growth::Verify, Some(&tap), &self.cache)?
                    .0
                    .index(path)
                    .map(|index| (tap.finish(&index), index))
            };
            let (value, indexed) = side_by_side(|| read(Rows::of(text)), index);
            let (was_whole, index) = indexed?;
            outcome = was_whole.then_some((value, index));
        }
        let version = self.version_of(path, &file, Growth::Verify, |index| {
            Text::new(file.clone(), index, self.cache.clone())
        })?;
        let value =
            outcome.filter(|(_, index)| index.same_bytes(version.text.index())).map(|(value, _)| value);
        Ok((version, value))
    }

    /// Returns the current version of the same stored file, whether or not its path still leads to it.
    pub fn refresh(&self, version: &Version, growth: Growth) -> Result<Version> {
        let Version { path, text, .. } = version;
        let now = Stamp::of(&text.file().metadata().doing("inspect it", path)?);
        let is_replaced = || !fs::symlink_metadata(path).is_ok_and(|found| sys::inode(&found) == now.inode);
        // An unchanged stamp is not enough under `Growth::Verify`, because `version` may itself rest on a guess.
        if now == version.stamp && growth == Growth::GuessAppend
            || now.same_data(&version.stamp) && is_replaced()
        {
            return Ok(version.clone());
        }
        let reindexed =
            |index| if Arc::ptr_eq(&index, text.index()) { text.clone() } else { text.reindexed(index) };
        self.version_of(path, text.file(), growth, reindexed)
    }

    pub fn reindex(&self, version: &Version) -> Result<Version> {
        self.indexes.forget(&version.path);
        self.version_of(&version.path, version.text.file(), Growth::Verify, |index| {
            version.text.reindexed(index)
        })
    }

    pub fn known_len(&self, path: &Path, metadata: &Metadata) -> Option<u64> {
        let index = self.indexes.known(path, Stamp::of(metadata))?.index(path).ok()?;
        // No size is given for a damaged log, so that whoever lists it must open it and finds the damage.
        (!index.may_hold_markers()).then(|| index.text_len())
    }

    /// Forgets the index of a version that may have been found not to match its file.
    pub fn distrust(&self, version: &Version) {
        self.indexes.forget_unless_changed(&version.path, version.stamp);
    }

    /// Scans a file that we have written, and returns the version that it would be at `path`.
    pub fn read_back(
        &self,
        path: &Path,
        file: Arc<File>,
        encoding: Encoding,
        prior: Prior,
    ) -> Result<Version> {
        let metadata = file.metadata().doing("read the new version back", path)?;
        let stamp = Stamp::of(&metadata);
        let index = frames::scan(&file, stamp.len, encoding, prior, &self.cache)
            .doing("read the new version back", path)?;
        let text = Text::new(file, Arc::new(index), self.cache.clone());
        Ok(Version { path: path.to_owned(), stamp, metadata, text, grew: false })
    }

    /// Caches the index of a version from [`Self::read_back`] whose file has now become the log.
    pub fn adopt(&self, mut version: Version) -> Version {
        if let Some(metadata) = version.file().metadata().ok().filter(|now| now.len() == version.stamp.len) {
            (version.stamp, version.metadata) = (Stamp::of(&metadata), metadata);
            self.indexes.adopt(&version.path, version.stamp, version.text.index().clone());
        }
        version
    }

    fn version_of(
        &self,
        path: &Path,
        file: &Arc<File>,
        growth: Growth,
        text: impl FnOnce(Arc<Index>) -> Arc<Text>,
    ) -> Result<Version> {
        let (known, metadata) = self.indexes.of(path, file, growth, None, &self.cache)?;
        let text = text(known.index(path)?);
        Ok(Version { path: path.to_owned(), stamp: known.stamp, metadata, text, grew: known.grew })
    }
}
