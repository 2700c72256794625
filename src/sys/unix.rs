//! The items of [`super`] for Linux and macOS.

use std::ffi::{OsStr, OsString};
use std::fs::{DirBuilder, File, Metadata, TryLockError};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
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
pub use std::path::absolute;

/// Where `program` keeps what must last.
pub fn state_folder(program: &str) -> Option<PathBuf> {
    let default = || Some(std::env::home_dir()?.join(".local/state").join(program));
    super::xdg_folder("XDG_STATE_HOME", program).or_else(default)
}

/// Where `program` keeps what it can make again.
pub fn cache_folder(program: &str) -> Option<PathBuf> {
    let default = || Some(std::env::home_dir()?.join(".cache").join(program));
    super::xdg_folder("XDG_CACHE_HOME", program).or_else(default)
}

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

/// Whether both paths lead to one file or folder, as two spellings do on a volume that ignores case.
pub fn is_same_file(one: &Path, other: &Path) -> bool {
    let identity = |path| fs::metadata(path).ok().map(|found| (found.dev(), found.ino()));
    // A few network filesystems give every file the inode 0.
    one == other || identity(one).is_some_and(|own| own.1 != 0 && Some(own) == identity(other))
}

pub fn link_count(metadata: &Metadata) -> u64 {
    metadata.nlink()
}

/// The mtime and the ctime, in seconds and nanoseconds.
pub(super) fn change_times(metadata: &Metadata) -> ((i64, i64), (i64, i64)) {
    ((metadata.mtime(), metadata.mtime_nsec()), (metadata.ctime(), metadata.ctime_nsec()))
}

/// Some crates wrap the system's error, which keeps only its kind within reach.
#[cfg(all(feature = "mount", target_os = "linux"))]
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

/// Makes the missing folders of `path` in an agent's home. They are private, as the agent's own folders are.
pub fn create_agent_folders(path: &Path) -> io::Result<()> {
    create_private_folders(path)
}

/// Makes a file or folder durable, with its attributes.
pub fn sync_all(file: &File) -> io::Result<()> {
    sync_with_fallback(file, File::sync_all)
}

/// Makes the bytes of a file durable, and of its attributes only those that are needed to read them.
pub fn sync_data(file: &File) -> io::Result<()> {
    sync_with_fallback(file, File::sync_data)
}

/// On macOS the standard library syncs with `F_FULLFSYNC`, which SMB shares and some other volumes do not support.
/// Plain `fsync` is the best that they offer. Some filesystems cannot sync a folder at all, and then nothing more
/// can be done for it. Any other error may mean that data was lost, so it is never retried.
fn sync_with_fallback(file: &File, preferred: fn(&File) -> io::Result<()>) -> io::Result<()> {
    let unsupported = [libc::ENOTSUP, libc::EOPNOTSUPP, libc::EINVAL, libc::ENOTTY, libc::ENOSYS];
    let is_unsupported =
        |error: &io::Error| error.raw_os_error().is_some_and(|errno| unsupported.contains(&errno));
    let synced = match preferred(file) {
        Err(error) if is_unsupported(&error) => rustix::fs::fsync(file).map_err(io::Error::from),
        synced => synced,
    };
    match synced {
        Err(error) if is_unsupported(&error) && file.metadata()?.is_dir() => Ok(()),
        synced => synced,
    }
}

/// Gives `to` the POSIX access list of `from`, or none if that has none. The group bits of a file with such a list
/// are only a mask, so copying the mode alone would open the file to its whole group.
#[cfg(target_os = "linux")]
pub fn copy_access_list(from: &File, to: &File) -> io::Result<()> {
    use rustix::fs::{XattrFlags, fgetxattr, fremovexattr, fsetxattr};
    use rustix::io::Errno;

    const ATTRIBUTE: &str = "system.posix_acl_access";
    const LONGEST_ATTRIBUTE: usize = 64 << 10;
    let mut list = vec![0; LONGEST_ATTRIBUTE];
    let copied = match fgetxattr(from, ATTRIBUTE, &mut list[..]) {
        Ok(len) => fsetxattr(to, ATTRIBUTE, &list[..len], XattrFlags::empty()),
        // The new file may have inherited a list from its folder.
        Err(Errno::NODATA) => {
            fgetxattr(to, ATTRIBUTE, &mut list[..]).and_then(|_| fremovexattr(to, ATTRIBUTE))
        }
        Err(errno) => Err(errno),
    };
    match copied {
        Err(Errno::NODATA | Errno::NOTSUP | Errno::NOSYS) => Ok(()),
        copied => Ok(copied?),
    }
}

/// The access lists of other Unix systems are not copied. They do not change what a file's mode means.
#[cfg(not(target_os = "linux"))]
pub fn copy_access_list(_from: &File, _to: &File) -> io::Result<()> {
    Ok(())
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

    /// Makes the mode private to the owner.
    pub fn private(self) -> Self {
        Self { mode: 0o600, ..self }
    }

    /// Takes away the right to run the file.
    pub fn for_text(self) -> Self {
        Self { mode: self.mode & 0o666, ..self }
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

    /// Sets the mode, and the mtime if there is one.
    pub fn give_rest(&self, file: &File) -> io::Result<()> {
        file.set_permissions(fs::Permissions::from_mode(self.mode))?;
        self.modified.map_or(Ok(()), |time| file.set_modified(time))
    }
}

/// Takes an exclusive lock without waiting. NFS grants none on what is open only for reading, so there it
/// takes a shared one, which still excludes whoever holds an exclusive one.
pub fn try_lock(file: &File) -> Result<(), TryLockError> {
    match file.try_lock() {
        Err(TryLockError::Error(error)) if error.raw_os_error() == Some(libc::EBADF) => {
            file.try_lock_shared()
        }
        taken => taken,
    }
}

/// Like [`try_lock`], but waits.
pub fn lock(file: &File) -> io::Result<()> {
    file.lock().or_else(|error| {
        if error.raw_os_error() == Some(libc::EBADF) { file.lock_shared() } else { Err(error) }
    })
}

/// An exclusive `flock`, held until it is dropped.
pub struct FileLock(File);

impl FileLock {
    /// Returns `None` if another process holds the lock.
    pub fn try_take(file: File) -> io::Result<Option<Self>> {
        match try_lock(&file) {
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
    let for_reading = |error: io::Error| match error.kind() {
        // Another process or thread may make the file meanwhile, and it must then be opened for writing too.
        io::ErrorKind::NotFound => Err(error),
        _ => open(false).open(path),
    };
    match open(true).open(path).or_else(for_reading) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
        found => return found.map(Some),
    }
    let Some(owner) = owner else { return Ok(None) };
    let file = open(true).create(true).mode(0o600).open(path)?;
    Attributes::of(owner).give_owner(&file)?;
    Ok(Some(file))
}

/// The signals that ask this process to end. One that its parent has switched off, as `nohup` does, is left out.
pub fn ending_signals() -> Vec<i32> {
    let is_ignored = |signal| {
        // SAFETY: all zeros are a valid `sigaction`. Without a new action, the call only writes the present one.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action) == 0
                && action.sa_sigaction == libc::SIG_IGN
        }
    };
    [libc::SIGINT, libc::SIGTERM, libc::SIGHUP].into_iter().filter(|&signal| !is_ignored(signal)).collect()
}

pub const DEFAULT_EDITOR: &str = "vi";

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

/// Decodes what a program printed.
pub fn text_of_output(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// A child process and all that it starts. They are killed if this process dies before it drops the group.
pub struct ProcessGroup {
    /// Leads the group, and waits for the end of a pipe that only we hold.
    watcher: Child,
}

impl ProcessGroup {
    pub fn spawn(command: &mut Command) -> io::Result<(Self, Child)> {
        let mut watcher = shell("read _; kill -s KILL 0".as_ref());
        watcher.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).current_dir("/");
        let group = Self { watcher: watcher.process_group(0).spawn()? };
        let child = command.process_group(group.watcher.id() as i32).spawn()?;
        Ok((group, child))
    }

    pub fn kill(&self) {
        let _ = kill_process_group(Pid::from_child(&self.watcher), Signal::KILL);
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        drop(self.watcher.kill().and_then(|()| self.watcher.wait()));
    }
}

/// The calling thread keeps its share of the processor, but no longer pushes aside the thread that wakes it.
pub fn schedule_as_batch() {
    #[cfg(target_os = "linux")]
    // SAFETY: all zeros are a valid `sched_param`, which the call only reads.
    unsafe {
        if libc::sched_getscheduler(0) == libc::SCHED_OTHER {
            libc::sched_setscheduler(0, libc::SCHED_BATCH, &std::mem::zeroed());
        }
    }
}

/// Has the disk begin on what was written, so that a later sync waits less. That sync reports any error.
pub fn start_writeback(_file: &File) {
    #[cfg(target_os = "linux")]
    // SAFETY: the call takes only numbers, and the descriptor is open.
    unsafe {
        libc::sync_file_range(std::os::fd::AsRawFd::as_raw_fd(_file), 0, 0, libc::SYNC_FILE_RANGE_WRITE);
    }
}
