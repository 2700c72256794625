//! Creates the state folder, checks its layout version, and manages its scratch space. The `history` module knows
//! the rest of its layout.
//!
//! Invariants:
//! - The folder is made on the first write, with mode 0700, and never by reading or a dry run.
//! - A folder of a layout that this release does not know is neither read nor written.
//! - A process locks whatever it keeps in `tmp/` and `pending/`, so an unlocked entry is a leftover.
//! - Scratch space lies only where [`StateFolder::scratch_folders`] finds it, so `redact` also finds the text that
//!   a killed process left.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once};

use super::files::{make_folders, make_folders_by_next, write_durably};
use super::syncs::Syncs;
use super::{Config, Shutdown};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::error_code::ErrorCode;
use crate::own_folders::VERSION_FILE;
use crate::sys;
use crate::sys::fs::{self, File};

const LAYOUT: &str = "1";
const SCRATCH: &str = "tmp";
/// The names of scratch folders start with these prefixes. The second is for the system's temporary folder, where
/// other programs name things too.
const OWN_PREFIX: &str = "sessionfs-";
const SYSTEM_PREFIX: &str = "sessionfs-scratch-";

#[derive(Clone)]
pub struct StateFolder {
    folder: Option<PathBuf>,
    cache_folder: Option<PathBuf>,
    is_dry: bool,
    before_first_write: Option<fn(&Path)>,
    first_write: Arc<Once>,
    /// The end of the process waits for each unfinished change that is recorded in this folder.
    pub shutdown: Shutdown,
    /// The commits that are recorded here make their files durable through this.
    pub(super) syncs: Syncs,
}

impl StateFolder {
    pub(super) fn new(config: &Config) -> Self {
        Self {
            folder: config.state_dir.clone(),
            cache_folder: config.cache_dir.clone(),
            is_dry: config.is_dry,
            before_first_write: config.before_state_is_written,
            first_write: Arc::new(Once::new()),
            shutdown: config.shutdown.clone(),
            syncs: Syncs::default(),
        }
    }

    pub(super) fn is_dry(&self) -> bool {
        self.is_dry
    }

    /// Returns the folder's path, which need not exist yet. Fails if it has a layout that this release does not
    /// know.
    pub fn folder(&self) -> Result<&Path> {
        let folder = self.folder.as_deref().ok_or_else(|| {
            let message = "there is no state folder, because HOME is not set";
            Error::new(ErrorKind::Io(None), Path::new("."), ErrorCode::State, message)
                .with_hint("pass --state-dir")
        })?;
        match fs::read_to_string(folder.join(VERSION_FILE)) {
            Ok(layout) if layout.trim() != LAYOUT => {
                let message = format!(
                    "this state folder has layout {:?}, and this release knows {LAYOUT}",
                    layout.trim()
                );
                Err(Error::new(ErrorKind::Io(None), folder, ErrorCode::State, message)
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
                // Only an empty folder is made private, so that a shared one such as /tmp keeps its mode. What we
                // make in it is private anyway.
                if fs::read_dir(folder)?.next().is_none() {
                    sys::make_folder_private(folder)?;
                }
                write_durably(&version, format!("{LAYOUT}\n").as_bytes())
            };
            create().doing("make the state folder (see --state-dir)", folder)?;
        }
        self.first_write
            .call_once(|| self.before_first_write.into_iter().for_each(|announce| announce(folder)));
        let inner = folder.join(inner);
        make_folders_by_next(&inner, &self.syncs)
            .doing("write to the state folder (see --state-dir)", &inner)?;
        Ok(inner)
    }

    /// Returns the folder for large unnamed temporary files. The state folder is preferred, because the system's
    /// temporary folder is often held in memory.
    pub fn spool_dir(&self) -> PathBuf {
        (!self.is_dry).then(|| self.make(SCRATCH).ok()).flatten().unwrap_or_else(std::env::temp_dir)
    }

    /// Creates a temporary file without a name.
    pub fn spool(&self) -> Result<File> {
        let folder = self.spool_dir();
        sys::temporary_file(&folder).doing("make a temporary file", &folder)
    }

    /// Creates a scratch folder in the state folder, or else in the cache folder, or else in the system's temporary
    /// folder.
    pub fn scratch(&self) -> Result<Scratch> {
        let make = |parent: &Path| -> io::Result<Scratch> {
            sys::create_private_folders(parent)?;
            let _no_cleanup = lock_shared(parent)?;
            let folder = sys::private_temporary_folder(parent, SYSTEM_PREFIX)?;
            Ok(Scratch { _lock: lock_shared(folder.path())?, folder })
        };
        let in_state = (!self.is_dry).then(|| self.make(SCRATCH).ok()).flatten();
        let mut own = in_state.into_iter().chain(self.cache_folder.iter().map(|cache| cache.join(SCRATCH)));
        let system = std::env::temp_dir();
        own.find_map(|parent| make(&parent).ok())
            .map_or_else(|| make(&system), Ok)
            .doing("make a temporary folder", &system)
    }

    /// Returns the folders in which scratch folders are made, each with the prefix that their names have there.
    fn scratch_parents(&self) -> impl Iterator<Item = (PathBuf, &'static str)> {
        let own = self.folder().ok().into_iter().chain(self.cache_folder.as_deref());
        own.map(|folder| (folder.join(SCRATCH), OWN_PREFIX)).chain([(std::env::temp_dir(), SYSTEM_PREFIX)])
    }

    /// Returns the scratch folders of all processes, running or dead.
    pub(super) fn scratch_folders(&self) -> Vec<PathBuf> {
        self.scratch_parents().flat_map(|(parent, prefix)| folders_named(&parent, prefix)).collect()
    }

    /// Removes the scratch folders of processes that died.
    pub(super) fn remove_dead_scratch(&self) {
        Self::remove_dead_scratch_in(self.scratch_parents());
    }

    /// Removes dead scratch folders from the state folder only, which is cheap enough for every save.
    pub(super) fn remove_dead_scratch_in_state(&self) {
        Self::remove_dead_scratch_in(
            self.folder().into_iter().map(|folder| (folder.join(SCRATCH), OWN_PREFIX)),
        );
    }

    fn remove_dead_scratch_in(parents: impl Iterator<Item = (PathBuf, &'static str)>) {
        for (parent, prefix) in parents {
            let folders = folders_named(&parent, prefix);
            // A folder is locked a moment after it is made, and its parent is locked until then.
            let Some(_no_new_ones) = folders.first().and_then(|_| lock_if_unused(&parent)) else { continue };
            for folder in folders {
                if let Some(_lock) = lock_if_unused(&folder) {
                    drop(fs::remove_dir_all(&folder));
                }
            }
        }
    }
}

/// Lists the subfolders whose names start with `prefix`. Those of other users, which we cannot list, are left out.
fn folders_named(parent: &Path, prefix: &str) -> Vec<PathBuf> {
    let has_prefix = |name: &std::ffi::OsStr| name.as_encoded_bytes().starts_with(prefix.as_bytes());
    let named = sys::folders_in(parent).filter(|folder| folder.file_name().is_some_and(has_prefix));
    named.filter(|folder| fs::read_dir(folder).is_ok()).collect()
}

/// A private temporary folder. It is removed when this value is dropped or, after a kill, by the next mount or
/// command that changes something.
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

/// Locks the folder and returns it, unless a running process holds it.
fn lock_if_unused(folder: &Path) -> Option<File> {
    File::open(folder).ok().filter(|file| sys::try_lock(file).is_ok())
}
