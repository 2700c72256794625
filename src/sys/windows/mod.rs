//! The items of [`super`] for Windows. It has no mount, and access lists take the place of owners and modes.

mod access;
mod file;
pub mod fs;
mod locks;
mod paths;
mod process;

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use self::fs::{File, Metadata};
pub use access::{copy_access_list, create_private_folders, make_folder_private};
pub use locks::{FileLock, Semaphore, open_lock_file};
pub use paths::{absolute, below, canonicalize, is_within};
pub use process::*;

pub fn name_from_bytes(bytes: Vec<u8>) -> OsString {
    String::from_utf8_lossy(&bytes).into_owned().into()
}

/// `name` without an ASCII suffix, if it has it.
pub fn strip_suffix<'a>(name: &'a OsStr, suffix: &str) -> Option<&'a OsStr> {
    let start = name.as_encoded_bytes().strip_suffix(suffix.as_bytes())?;
    // SAFETY: these are the bytes of an `OsStr`, split right before valid UTF-8.
    Some(unsafe { OsStr::from_encoded_bytes_unchecked(start) })
}

/// Where `program` keeps what must last.
pub fn state_folder(program: &str) -> Option<PathBuf> {
    super::xdg_folder("XDG_STATE_HOME", program).or_else(|| Some(local_data()?.join(program).join("state")))
}

/// Where `program` keeps what it can make again.
pub fn cache_folder(program: &str) -> Option<PathBuf> {
    super::xdg_folder("XDG_CACHE_HOME", program).or_else(|| Some(local_data()?.join(program).join("cache")))
}

fn local_data() -> Option<PathBuf> {
    let given = std::env::var_os("LOCALAPPDATA").map(PathBuf::from).filter(|path| path.is_absolute());
    given.or_else(|| Some(std::env::home_dir()?.join(r"AppData\Local")))
}

pub fn inode(metadata: &Metadata) -> u64 {
    metadata.id.index
}

/// Whether both paths lead to one file or folder, as two spellings do on a volume that ignores case.
pub fn is_same_file(one: &Path, other: &Path) -> bool {
    let identity = |path| fs::metadata(path).ok().map(|found| found.id).filter(|id| id.index != 0);
    one == other
        || match (identity(one), identity(other)) {
            (Some(one), Some(other)) => one == other,
            _ => canonicalize(one).is_ok_and(|one| canonicalize(other).is_ok_and(|other| one == other)),
        }
}

/// The signals that ask this process to end. The C runtime raises these for Ctrl-C and Ctrl-Break.
pub fn ending_signals() -> Vec<i32> {
    vec![signal_hook::consts::SIGINT, signal_hook::consts::SIGBREAK]
}

pub fn link_count(metadata: &Metadata) -> u64 {
    metadata.links
}

/// The mtime and the change time, in seconds and nanoseconds since 1970.
pub(super) fn change_times(metadata: &Metadata) -> ((i64, i64), (i64, i64)) {
    // Windows counts in 100 ns, from 1601.
    let since_1970 = |ticks: i64| (ticks / 10_000_000 - 11_644_473_600, ticks % 10_000_000 * 100);
    let modified = std::os::windows::fs::MetadataExt::last_write_time(&**metadata) as i64;
    // FAT keeps no change time.
    (since_1970(modified), since_1970(metadata.changed.unwrap_or(modified)))
}

/// Opens without following a link.
pub fn open_regular(path: &Path) -> io::Result<File> {
    match std::fs::symlink_metadata(path)?.is_file() {
        true => File::open(path),
        false => Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file")),
    }
}

/// Leaves the file's position alone, which its readers share.
pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.read_at(buffer, offset)
}

pub fn read_exact_at(file: &File, mut buffer: &mut [u8], mut offset: u64) -> io::Result<()> {
    while !buffer.is_empty() {
        match file.read_at(buffer, offset)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => (buffer, offset) = (&mut buffer[count..], offset + count as u64),
        }
    }
    Ok(())
}

pub fn try_lock(file: &File) -> Result<(), fs::TryLockError> {
    file.try_lock()
}

pub fn lock(file: &File) -> io::Result<()> {
    file.lock()
}

/// Makes a new file, which is as private as its folder.
pub fn create_private(path: &Path) -> io::Result<File> {
    File::create_new(path)
}

/// Makes the missing folders of `path` in an agent's home. They inherit their parent's access list, as the agent's
/// own folders do, so that the agent can use them even if it runs as another user.
pub fn create_agent_folders(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

/// Makes a file or folder durable, with its attributes.
pub fn sync_all(file: &File) -> io::Result<()> {
    file.sync_all()
}

/// Makes the bytes of a file durable. Windows has no cheaper call for that than [`sync_all`].
pub fn sync_data(file: &File) -> io::Result<()> {
    file.sync_data()
}

/// A file that goes when it is closed.
pub fn temporary_file(folder: &Path) -> io::Result<File> {
    tempfile::tempfile_in(folder).map(File::nameless)
}

pub fn private_temporary_folder(parent: &Path, prefix: &str) -> io::Result<tempfile::TempDir> {
    let folder = tempfile::Builder::new().prefix(prefix).tempdir_in(parent)?;
    make_folder_private(folder.path()).map(|()| folder)
}

pub fn copy_link(from: &Path, to: &Path, metadata: &Metadata) -> io::Result<()> {
    use std::os::windows::fs::{FileTypeExt, symlink_dir, symlink_file};
    let target = fs::read_link(from)?;
    if metadata.file_type().is_symlink_dir() { symlink_dir(target, to) } else { symlink_file(target, to) }
}

/// What a copy takes over from a file.
#[derive(Clone, Copy, Debug)]
pub struct Attributes {
    /// `None` is the time of writing.
    pub modified: Option<SystemTime>,
    /// Stands for the owner and the mode, so that callers build this as they do on Unix.
    pub unix_only: (),
}

impl Attributes {
    pub fn of(_: &Metadata) -> Self {
        Self { modified: None, unix_only: () }
    }

    /// For its owner alone.
    pub fn private(self) -> Self {
        self
    }

    /// Without the right to run the file.
    pub fn for_text(self) -> Self {
        self
    }

    pub fn give_owner(&self, _: &File) -> io::Result<()> {
        Ok(())
    }

    pub fn give_rest(&self, file: &File) -> io::Result<()> {
        self.modified.map_or(Ok(()), |time| file.set_modified(time))
    }
}

/// Windows has no call for it.
pub fn start_writeback(_: &File) {}

/// The result of a call that returns 0 on failure.
fn checked(result: i32) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// A string as Windows takes it.
fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    std::os::windows::ffi::OsStrExt::encode_wide(text.as_ref()).chain([0]).collect()
}
