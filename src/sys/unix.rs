//! Linux and macOS.

use std::ffi::{OsStr, OsString};
use std::fs::{DirBuilder, File, Metadata, TryLockError};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::SystemTime;

use rustix::process::{Pid, Signal, kill_process_group};

pub fn name_from_bytes(bytes: Vec<u8>) -> OsString {
    OsString::from_vec(bytes)
}

/// `name` without an ASCII suffix, if it has it.
pub fn strip_suffix<'a>(name: &'a OsStr, suffix: &str) -> Option<&'a OsStr> {
    name.as_bytes().strip_suffix(suffix.as_bytes()).map(OsStr::from_bytes)
}

pub use std::fs::{self, canonicalize};

/// The absolute `path`, re-rooted in `folder`.
pub fn below(folder: &Path, path: &Path) -> PathBuf {
    folder.components().chain(path.components().skip(1)).collect()
}

/// Whether `path` is `folder` or lies below it, going by their names.
pub fn is_within(path: &Path, folder: &Path) -> bool {
    path.starts_with(folder)
}

/// A private file without a name.
pub fn temporary_file(folder: &Path) -> io::Result<File> {
    tempfile::tempfile_in(folder)
}

pub fn inode(metadata: &Metadata) -> u64 {
    metadata.ino()
}

pub fn link_count(metadata: &Metadata) -> u64 {
    metadata.nlink()
}

/// The mtime and the ctime, in seconds and nanoseconds.
pub(super) fn change_times(metadata: &Metadata) -> ((i64, i64), (i64, i64)) {
    ((metadata.mtime(), metadata.mtime_nsec()), (metadata.ctime(), metadata.ctime_nsec()))
}

/// Some crates wrap the system's error, which keeps only its kind within reach.
pub fn errno_of(error: &io::Error) -> Option<i32> {
    let common = [
        libc::ENOENT,
        libc::EACCES,
        libc::EEXIST,
        libc::ENOSPC,
        libc::EDQUOT,
        libc::EROFS,
        libc::EFBIG,
        libc::ENOMEM,
    ];
    let has_same_kind = |errno: &i32| io::Error::from_raw_os_error(*errno).kind() == error.kind();
    error.raw_os_error().or_else(|| common.into_iter().find(has_same_kind))
}

pub fn is_not_found(errno: i32) -> bool {
    errno == libc::ENOENT
}

/// Opens without following a link or waiting on a pipe.
pub fn open_regular(path: &Path) -> io::Result<File> {
    let file = File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)?;
    match file.metadata()?.is_file() {
        true => Ok(file),
        false => Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file")),
    }
}

/// Leaves the file's position alone, which its readers share.
pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.read_at(buffer, offset)
}

pub fn read_exact_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(buffer, offset)
}

/// Makes a new file that only its owner can read.
pub fn create_private(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create_new(true).mode(0o600).open(path)
}

/// Makes the missing folders of `path`, which only their owner can enter.
pub fn create_private_folders(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub fn make_folder_private(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, fs::Permissions::from_mode(0o700))
}

pub fn private_temporary_folder(parent: &Path, prefix: &str) -> io::Result<tempfile::TempDir> {
    tempfile::Builder::new().prefix(prefix).permissions(fs::Permissions::from_mode(0o700)).tempdir_in(parent)
}

pub fn copy_link(from: &Path, to: &Path, metadata: &Metadata) -> io::Result<()> {
    std::os::unix::fs::symlink(fs::read_link(from)?, to)?;
    drop(std::os::unix::fs::lchown(to, Some(metadata.uid()), Some(metadata.gid())));
    Ok(())
}

/// A file's owner, mode and mtime.
#[derive(Clone, Copy, Debug)]
pub struct Attributes {
    pub uid: u32,
    pub gid: u32,
    pub mode: u32,
    /// `None` is the time of writing.
    pub modified: Option<SystemTime>,
}

impl Attributes {
    pub fn of(metadata: &Metadata) -> Self {
        Self { uid: metadata.uid(), gid: metadata.gid(), mode: metadata.mode() & 0o7777, modified: None }
    }

    /// Fails only if the owner would differ: the harness could lose access. A group may not be ours to give.
    pub fn give_owner(&self, file: &File) -> io::Result<()> {
        let now = file.metadata()?;
        if (now.uid(), now.gid()) == (self.uid, self.gid) {
            return Ok(());
        }
        let given = std::os::unix::fs::fchown(file, Some(self.uid), Some(self.gid));
        if now.uid() == self.uid { Ok(()) } else { given }
    }

    /// The mode, and the mtime if there is one.
    pub fn give_rest(&self, file: &File) -> io::Result<()> {
        file.set_permissions(fs::Permissions::from_mode(self.mode))?;
        self.modified.map_or(Ok(()), |time| file.set_modified(time))
    }
}

/// An exclusive `flock`, held until it is dropped.
pub struct FileLock(File);

impl FileLock {
    /// `None` if another holds it.
    pub fn try_take(file: File) -> io::Result<Option<Self>> {
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// Whether `path` still names the file that is locked.
    pub fn is_at(&self, path: &Path) -> io::Result<bool> {
        let inode = self.0.metadata()?.ino();
        Ok(fs::symlink_metadata(path).is_ok_and(|found| found.ino() == inode))
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        // Closing is not enough while a hook that is being started shares the descriptor.
        drop(self.0.unlock());
    }
}

/// Opens a lock file. A missing one is made only if `owner` says whose it is to be.
pub fn open_lock_file(path: &Path, owner: Option<&Metadata>) -> io::Result<Option<File>> {
    let open = |write: bool| {
        let mut options = File::options();
        options.read(!write).write(write).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
        options
    };
    // NFS locks only what is open for writing; a restored lock file may be read-only.
    match open(true).open(path).or_else(|_| open(false).open(path)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
        found => return found.map(Some),
    }
    let Some(owner) = owner else { return Ok(None) };
    let file = open(true).create(true).mode(0o600).open(path)?;
    Attributes::of(owner).give_owner(&file)?;
    Ok(Some(file))
}

/// A command that runs `script` in the system's shell.
pub fn shell(script: &OsStr) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.arg("-c").arg(script);
    shell
}

/// A command that opens `file` in `editor`, which may have arguments of its own.
pub fn editor(editor: &OsStr, file: &Path) -> Command {
    let mut script = editor.to_owned();
    script.push(r#" "$@""#);
    let mut command = shell(&script);
    command.arg("sh").arg(file);
    command
}

/// A child process and all that it starts.
pub struct ProcessGroup(Pid);

impl ProcessGroup {
    pub fn spawn(command: &mut Command) -> io::Result<(Self, Child)> {
        let child = command.process_group(0).spawn()?;
        Ok((Self(Pid::from_child(&child)), child))
    }

    pub fn kill(&self) {
        let _ = kill_process_group(self.0, Signal::KILL);
    }
}
