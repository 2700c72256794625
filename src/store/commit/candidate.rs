//! The next version of a log, in a temporary file beside it under a name that the harness ignores.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::locks::FolderLock;
use super::pending::Pending;
use crate::error::{Context, Result};
use crate::frames::{self, FileSource, Source};
use crate::store::{Store, state};
use crate::sys::{self, Attributes};

const PREFIX: &str = ".sessionfs-";
const SUFFIX: &str = ".tmp";

pub fn is_temporary_name(name: &OsStr) -> bool {
    name.to_str().is_some_and(|name| name.starts_with(PREFIX) && name.ends_with(SUFFIX))
}

/// A name beside `path` that no other process or call uses.
pub(super) fn temporary_beside(path: &Path) -> PathBuf {
    use std::hash::{BuildHasher, RandomState};
    path.with_file_name(format!("{PREFIX}{:016x}{SUFFIX}", RandomState::new().hash_one(std::process::id())))
}

pub struct Candidate {
    file: Arc<File>,
    path: PathBuf,
    attributes: Attributes,
    sha256: Option<String>,
    made_folders: Vec<PathBuf>,
    /// Removes the file unless it was put in place.
    pending: Pending,
}

impl Store {
    /// An empty file that [`Store::commit`] can put at `log`.
    pub fn candidate(&self, log: &Path, attributes: Attributes) -> Result<Candidate> {
        let folder = state::parent(log);
        let made_folders = super::moves::make_store_folders(folder)?;
        let path = temporary_beside(log);
        let mut pending = Pending::begin(&self.state)?;
        pending.temporary(&path)?;

        let _no_sweep = FolderLock::take(folder)?;
        sweep(folder);
        let create = || {
            let file = sys::create_private(&path)?;
            // Where files cannot be locked, the sweep cannot lock them either, and leaves them.
            drop(file.try_lock());
            Ok(file)
        };
        let file = io::Result::doing(create(), "write in its folder", log)?;
        attributes.give_owner(&file).doing("keep its owner", log)?;
        Ok(Candidate { file: Arc::new(file), path, attributes, sha256: None, made_folders, pending })
    }
}

/// Removes leftovers that no record in our own state folder names.
fn sweep(folder: &Path) {
    for (path, kind) in sys::entries(folder) {
        if kind.is_file()
            && path.file_name().is_some_and(is_temporary_name)
            && let Some(_lock) = state::unowned(&path)
        {
            drop(fs::remove_file(&path));
        }
    }
}

impl Candidate {
    pub fn file(&self) -> &Arc<File> {
        &self.file
    }

    pub fn copy_from(&self, source: &File) -> Result<()> {
        copy_bytes(source, &self.file).doing("write the new version", &self.path)
    }

    /// Makes what was written durable, and returns its SHA-256 as read back. Nothing may be written after.
    pub fn seal(&mut self) -> Result<String> {
        if let Some(sum) = &self.sha256 {
            return Ok(sum.clone());
        }
        let seal = || {
            self.attributes.give_rest(&self.file)?;
            self.file.sync_all()?;
            sha256(&self.file, self.file.metadata()?.len())
        };
        Ok(self.sha256.insert(seal().doing("write the new version", &self.path)?).clone())
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn made_folders(&self) -> &[PathBuf] {
        &self.made_folders
    }

    pub(super) fn put_at(self, log: &Path) -> Result<()> {
        fs::rename(&self.path, log).doing("replace it", log)?;
        drop(self.file.unlock());
        self.pending.done();
        Ok(())
    }
}

pub fn sha256(file: &File, len: u64) -> frames::Result<String> {
    let mut hasher = Sha256::new();
    FileSource::new(file, len).feed(0..len, &mut |bytes| {
        hasher.update(bytes);
        Ok(())
    })?;
    Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}

/// Leaves the position of `from` alone, which readers share.
pub(super) fn copy_bytes(from: &File, mut to: &File) -> io::Result<()> {
    let mut source = FileSource::whole(from)?;
    source.feed(0..source.len(), &mut |bytes| Ok(to.write_all(bytes)?)).map_err(|error| match error {
        frames::Error::Io(error) => error,
        other => io::Error::other(other),
    })
}
