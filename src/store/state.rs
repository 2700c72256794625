//! The state folder as a whole, and its scratch space. The history knows the rest of its layout.
//!
//! Invariants:
//! - It is made on the first write, with mode 0700, and never by reading or a dry run.
//! - A folder of a layout that this release does not know is neither read nor written.
//! - What a process keeps in `tmp/` and `pending/` it holds locked, so an unlocked entry is a leftover.

use std::io;
use std::path::{Path, PathBuf};

use super::files::{make_folders, write_durably};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::own_folders::VERSION_FILE;
use crate::sys;
use crate::sys::fs::{self, File};

const LAYOUT: &str = "1";
pub(super) const SCRATCH: &str = "tmp";

#[derive(Clone)]
pub struct StateFolder {
    folder: Option<PathBuf>,
    is_dry: bool,
}

impl StateFolder {
    pub(super) fn new(folder: Option<PathBuf>, is_dry: bool) -> Self {
        Self { folder, is_dry }
    }

    pub(super) fn is_dry(&self) -> bool {
        self.is_dry
    }

    /// The folder, which need not exist yet.
    pub fn folder(&self) -> Result<&Path> {
        let folder = self.folder.as_deref().ok_or_else(|| {
            let message = "there is no state folder, because HOME is not set";
            Error::new(ErrorKind::Io(None), Path::new("."), "state", message).with_hint("pass --state-dir")
        })?;
        match fs::read_to_string(folder.join(VERSION_FILE)) {
            Ok(layout) if layout.trim() != LAYOUT => {
                let message = format!(
                    "this state folder has layout {:?}, and this release knows {LAYOUT}",
                    layout.trim()
                );
                Err(Error::new(ErrorKind::Io(None), folder, "state", message)
                    .with_hint("use a newer sessionfs, or another --state-dir"))
            }
            _ => Ok(folder),
        }
    }

    /// Makes a folder in the state folder, and the state folder too if need be.
    pub(super) fn make(&self, inner: impl AsRef<Path>) -> Result<PathBuf> {
        let folder = self.folder()?;
        let version = folder.join(VERSION_FILE);
        if !version.exists() {
            let create = || {
                make_folders(folder)?;
                // A shared folder such as /tmp is not ours to close; what we make in it is private.
                if fs::read_dir(folder)?.next().is_none() {
                    sys::make_folder_private(folder)?;
                }
                write_durably(&version, format!("{LAYOUT}\n").as_bytes())
            };
            create().doing("make the state folder (see --state-dir)", folder)?;
        }
        let inner = folder.join(inner);
        make_folders(&inner).doing("write to the state folder (see --state-dir)", &inner)?;
        Ok(inner)
    }

    /// For large temporary files: the system's own folder is often memory.
    pub fn spool_dir(&self) -> PathBuf {
        (!self.is_dry).then(|| self.make(SCRATCH).ok()).flatten().unwrap_or_else(std::env::temp_dir)
    }

    /// A file without a name.
    pub fn spool(&self) -> Result<File> {
        let folder = self.spool_dir();
        sys::temporary_file(&folder).doing("make a temporary file", &folder)
    }

    pub fn scratch(&self) -> Result<Scratch> {
        let parent = self.spool_dir();
        let make = || -> io::Result<Scratch> {
            let _no_cleanup = lock_shared(&parent)?;
            let folder = sys::private_temporary_folder(&parent, SCRATCH_PREFIX)?;
            Ok(Scratch { _lock: lock_shared(folder.path())?, folder })
        };
        make().doing("make a temporary folder", &parent)
    }

    /// Removes the scratch folders of processes that died.
    pub(super) fn remove_dead_scratch(&self) {
        let Ok(parent) = self.folder().map(|folder| folder.join(SCRATCH)) else { return };
        let Some(_no_new_ones) = lock_if_unused(&parent) else { return };
        for folder in sys::folders_in(&parent) {
            let is_scratch = folder
                .file_name()
                .is_some_and(|name| name.as_encoded_bytes().starts_with(SCRATCH_PREFIX.as_bytes()));
            if is_scratch && let Some(_lock) = lock_if_unused(&folder) {
                drop(fs::remove_dir_all(&folder));
            }
        }
    }
}

const SCRATCH_PREFIX: &str = "sessionfs-";

/// A private folder that goes with its owner, or else at the next mount or save.
pub struct Scratch {
    folder: tempfile::TempDir,
    _lock: File,
}

impl Scratch {
    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

fn lock_shared(folder: &Path) -> io::Result<File> {
    let file = File::open(folder)?;
    file.lock_shared()?;
    Ok(file)
}

/// The folder, locked, if no live process holds it.
fn lock_if_unused(folder: &Path) -> Option<File> {
    File::open(folder).ok().filter(|file| sys::try_lock(file).is_ok())
}
