//! The state folder. `docs/state.md` describes its layout.
//!
//! Invariants:
//! - It is made on the first write, with mode 0700, and never by reading.
//! - A folder of a layout that this release does not know is neither read nor written.
//! - What a process keeps in `tmp/` and `pending/` it holds locked, so an unlocked entry is a leftover.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::error::{Context, Error, ErrorKind, Result};
use crate::sys;

const LAYOUT: &str = "1";
const VERSION_FILE: &str = "VERSION";

pub struct StateFolder {
    folder: Option<PathBuf>,
}

/// The parts of the state folder that mirror the absolute paths of logs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    History,
    Rejected,
}

impl StateFolder {
    pub(super) fn new(folder: Option<PathBuf>) -> Self {
        Self { folder }
    }

    /// The folder, which need not exist yet.
    pub fn folder(&self) -> Result<&Path> {
        let folder = self.folder.as_deref().ok_or_else(|| {
            let message = "there is no state folder, because HOME is not set; pass --state-dir";
            Error::new(ErrorKind::Io(None), Path::new("."), "state", message)
        })?;
        match fs::read_to_string(folder.join(VERSION_FILE)) {
            Ok(layout) if layout.trim() != LAYOUT => {
                let message = format!(
                    "this state folder has layout {:?}, and this release knows {LAYOUT}; \
                     use a newer sessionfs, or another --state-dir",
                    layout.trim()
                );
                Err(Error::new(ErrorKind::Io(None), folder, "state", message))
            }
            _ => Ok(folder),
        }
    }

    /// Where `section` keeps what belongs to the absolute `path`.
    pub fn mirror(&self, section: Section, path: &Path) -> Result<PathBuf> {
        let name = if section == Section::History { "history" } else { "rejected" };
        Ok(below(&self.folder()?.join(name), path))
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
        self.make("tmp").unwrap_or_else(|_| std::env::temp_dir())
    }

    /// A file without a name.
    pub fn spool(&self) -> Result<File> {
        let folder = self.spool_dir();
        tempfile::tempfile_in(&folder).doing("make a temporary file", &folder)
    }

    pub fn scratch(&self) -> Result<Scratch> {
        let parent = self.spool_dir();
        let make = || -> io::Result<Scratch> {
            let _no_sweep = lock_folder(&parent)?;
            let folder = sys::private_temporary_folder(&parent, SCRATCH_PREFIX)?;
            Ok(Scratch { _lock: lock_folder(folder.path())?, folder })
        };
        make().doing("make a temporary folder", &parent)
    }

    /// Removes the scratch folders of processes that died.
    pub(super) fn sweep(&self) {
        let Ok(parent) = self.folder().map(|folder| folder.join("tmp")) else { return };
        let Some(_no_new_ones) = unowned(&parent) else { return };
        for folder in sys::folders_in(&parent) {
            let is_scratch = folder
                .file_name()
                .is_some_and(|name| name.as_encoded_bytes().starts_with(SCRATCH_PREFIX.as_bytes()));
            if is_scratch && let Some(_lock) = unowned(&folder) {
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

fn lock_folder(folder: &Path) -> io::Result<File> {
    let file = File::open(folder)?;
    file.lock_shared()?;
    Ok(file)
}

/// The file or folder, locked, if no live process holds it.
pub(super) fn unowned(path: &Path) -> Option<File> {
    File::open(path).ok().filter(|file| file.try_lock().is_ok())
}

/// The absolute `path`, re-rooted in `folder`.
pub(super) fn below(folder: &Path, path: &Path) -> PathBuf {
    folder.components().chain(path.components().skip(1)).collect()
}

/// Makes the missing folders of `path`, private and durable. Returns them, outermost first.
pub(super) fn make_folders(path: &Path) -> io::Result<Vec<PathBuf>> {
    let mut missing: Vec<_> =
        path.ancestors().take_while(|folder| !folder.exists()).map(Path::to_owned).collect();
    missing.reverse();
    sys::create_private_folders(path)?;
    missing.iter().try_for_each(|folder| sync_parent(folder))?;
    Ok(missing)
}

/// Replaces a small file as a whole.
pub fn write_durably(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(parent(path))?;
    file.write_all(bytes)?;
    file.as_file().sync_data()?;
    Ok(file.persist(path).map(drop)?)
}

pub(super) fn sync_parent(path: &Path) -> io::Result<()> {
    File::open(parent(path))?.sync_all()
}

pub(super) fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new("/"))
}
