//! An open log. It stays readable, as it was, after the file is replaced.

use std::fs::{File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::layout::{self, DshName};
use super::{Context, Result, Store};
use crate::frames::{Encoding, Index, Source, Text};
use crate::rules::{Checker, Dialect, Options, Problem, Subject, Summary};

/// A header is far shorter.
const SNIFFED: u64 = 1 << 20;

/// What tells one state of a stored file from another. The change time cannot be forged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub inode: u64,
    pub len: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        Self {
            inode: metadata.ino(),
            len: metadata.len(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    /// Equal but for the change time, which a new hard link moves too.
    pub fn same_data(&self, other: &Self) -> bool {
        Self { changed: other.changed, ..*self } == *other
    }

    /// Whether another write would have to move the change time, however coarse the clock is.
    pub(super) fn has_settled(&self) -> bool {
        let (seconds, nanos) = self.changed;
        let tick = Duration::from_millis(if nanos == 0 { 2000 } else { 20 });
        let changed = Duration::new(seconds.try_into().unwrap_or(0), nanos.try_into().unwrap_or(0));
        SystemTime::UNIX_EPOCH.elapsed().is_ok_and(|now| now.abs_diff(changed) > tick)
    }
}

#[derive(Clone)]
pub struct Version {
    pub path: PathBuf,
    /// Of the file when `text` was indexed.
    pub stamp: Stamp,
    pub metadata: Metadata,
    pub text: Arc<Text>,
    /// The last change that was seen was an append.
    pub(super) grew: bool,
}

impl Store {
    pub fn open(&self, path: &Path) -> Result<Version> {
        let file = Arc::new(layout::open_regular(path).doing("open it", path)?);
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
        let is_replaced = || !std::fs::symlink_metadata(path).is_ok_and(|found| found.ino() == now.inode);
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

impl Version {
    pub fn file(&self) -> &File {
        self.text.file()
    }

    /// What the rules may know of this log. Where its name does not tell the dialect, its first row does.
    pub fn subject(&self) -> Result<Subject> {
        let dialect = if DshName::of(&self.path).is_some() {
            Dialect::Dsh
        } else {
            let start =
                self.text.reader().to_vec(0..self.text.len().min(SNIFFED)).doing("read it", &self.path)?;
            Dialect::of_first_row(start.split(|&byte| byte == b'\n').next().unwrap_or_default())
        };
        let compressed = self.text.index().encoding == Encoding::Zstd;
        Ok(Subject { dialect, compressed, place: layout::place(&self.path) })
    }

    /// Runs the rules over every row, and stops if `report` fails.
    pub fn run_rules(
        &self,
        options: &Options,
        subject: &Subject,
        mut report: impl FnMut(Problem) -> Result<()>,
    ) -> Result<Summary> {
        let (mut checker, mut problems) = (Checker::new(options, subject), Vec::new());
        let mut rows = self.text.rows();
        while let Some(row) = rows.next_row().doing("read it", &self.path)? {
            match row.damage {
                Some(damage) => checker.damage(&damage.cause.to_string(), &mut problems),
                None => checker.row(row.bytes, &mut problems),
            }
            problems.drain(..).try_for_each(&mut report)?;
        }
        let summary = checker.finish(&mut problems);
        problems.into_iter().try_for_each(report)?;
        Ok(summary)
    }
}
