//! Keeps a commit apart from other sessionfs processes, and from a harness that has the session open.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use super::candidate::Attributes;
use crate::frames::{Encoding, Source};
use crate::rules;
use crate::store::layout::{self, DshName, LOCK_NAME};
use crate::store::{Context, Error, ErrorKind, Result, Store, Version, state};

/// How long to wait for another sessionfs process, which holds the lock only to rename and to copy.
const PATIENCE: Duration = Duration::from_secs(20);
/// A format 0 log that grew within this time counts as open: its writer takes no lock.
const QUIET: Duration = Duration::from_secs(5);
/// The end of a log, in which to look for its last row.
const LAST_ROW: u64 = 1 << 20;

/// Taken by every sessionfs process on a log's folder, so that they wait for each other instead of
/// mistaking each other for a harness. The harness does not look at it.
pub(super) struct FolderLock(File);

impl FolderLock {
    pub fn take(folder: &Path) -> Result<Self> {
        let file = File::open(folder).doing("open the folder", folder)?;
        let started = Instant::now();
        while let Err(TryLockError::WouldBlock) = file.try_lock() {
            if started.elapsed() > PATIENCE {
                let message = "another process keeps this folder locked; try again when it has finished";
                return Err(Error::new(ErrorKind::Busy, folder, "busy", message));
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        Ok(Self(file))
    }
}

impl Drop for FolderLock {
    fn drop(&mut self) {
        // Closing is not enough while a hook that is being started shares the descriptor.
        drop(self.0.unlock());
    }
}

/// The harness's own lock. It never waits for it, so hold this briefly.
pub(super) struct SessionLock(Option<File>);

impl SessionLock {
    /// Locks the session of `log`. A missing lock file is made only if `create`, and only in a store.
    pub fn take(log: &Path, create: bool) -> Result<Self> {
        if DshName::of(log).is_none() {
            return Ok(Self(None));
        }
        let path = log.with_file_name(LOCK_NAME);
        // As the harness does: the lock counts only if the path still names the file that was locked.
        for _ in 0..3 {
            let Some(file) = open_lock(&path, log, create).doing("open the session's lock", &path)? else {
                return Ok(Self(None));
            };
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => break,
                Err(TryLockError::Error(error)) => {
                    return io::Result::Err(error).doing("lock the session", &path);
                }
                Ok(()) => {}
            }
            let inode = file.metadata().doing("lock the session", &path)?.ino();
            if fs::symlink_metadata(&path).is_ok_and(|found| found.ino() == inode) {
                return Ok(Self(Some(file)));
            }
        }
        let message =
            "a running harness has this session open; close it there, or stop the harness, and try again";
        Err(Error::new(ErrorKind::Busy, log, "busy", message))
    }
}

impl Drop for SessionLock {
    fn drop(&mut self) {
        self.0.as_ref().map(File::unlock);
    }
}

/// Removes a folder that holds at most a lock file which no harness holds.
pub fn remove_unused_folder(folder: &Path) -> Result<()> {
    let is_unused = layout::entries(folder).all(|(path, _)| path.ends_with(LOCK_NAME));
    let any_log = folder.join(DshName { generation: 0, encoding: Encoding::Zstd }.file_name());
    let _lock = is_unused.then(|| SessionLock::take(&any_log, false)).transpose()?;
    is_unused.then(|| fs::remove_file(folder.join(LOCK_NAME)));
    fs::remove_dir(folder).doing("remove it", folder)
}

fn open_lock(path: &Path, log: &Path, create: bool) -> io::Result<Option<File>> {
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
    if !create || layout::place(log).is_none() {
        return Ok(None);
    }
    let file = open(true).create(true).mode(0o600).open(path)?;
    let like = fs::symlink_metadata(log).or_else(|_| fs::metadata(state::parent(log)))?;
    Attributes::of(&like).give_owner(&file)?;
    Ok(Some(file))
}

impl Store {
    /// Fails if a harness has the log's session open, as far as that can be told.
    pub fn ensure_closed(&self, version: &Version) -> Result<()> {
        let _no_other_commit = FolderLock::take(state::parent(&version.path))?;
        SessionLock::take(&version.path, false)?;
        ensure_quiet(version)
    }
}

/// A copy or a save has a fresh mtime too, so it takes a second sign: an append that was seen, or a fresh
/// last row that is younger than the file.
pub(super) fn ensure_quiet(version: &Version) -> Result<()> {
    if DshName::of(&version.path).is_none_or(|name| name.generation != 0) {
        return Ok(());
    }
    let is_recent = |time: SystemTime| time.elapsed().unwrap_or_else(|ahead| ahead.duration()) < QUIET;
    let modified = version.metadata.modified().doing("inspect it", &version.path)?;
    let was_appended = |row| is_recent(row) && version.metadata.created().ok().is_none_or(|born| born < row);
    if is_recent(modified) && (version.grew || last_row_time(version)?.is_some_and(was_appended)) {
        let message = format!(
            "this log grew in the last {} seconds, and the release that writes format 0 takes no lock; \
             stop the harness and try again",
            QUIET.as_secs()
        );
        return Err(Error::new(ErrorKind::Busy, &version.path, "busy", message));
    }
    Ok(())
}

fn last_row_time(version: &Version) -> Result<Option<SystemTime>> {
    let len = version.text.len();
    let end =
        version.text.reader().to_vec(len.saturating_sub(LAST_ROW)..len).doing("read it", &version.path)?;
    let time = end.rsplit(|&byte| byte == b'\n').take(3).find_map(|row| rules::glance(row).time);
    Ok(time.and_then(|millis| {
        SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(millis.try_into().ok()?))
    }))
}
