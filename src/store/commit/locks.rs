//! Keeps a commit apart from other sessionfs processes, and from a harness that has the session open.

use std::fs::{self, File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use crate::agents::{self, Agent, SessionLock, Version, layout};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::store::{Store, state};
use crate::sys;

/// How long to wait for another sessionfs process, which holds the lock only to rename and to copy.
const LOCK_TIMEOUT: Duration = Duration::from_secs(20);
/// Taken by every sessionfs process on a log's folder, so that they wait for each other instead of
/// mistaking each other for a harness. The harness does not look at it.
pub(super) struct FolderLock(File);

impl FolderLock {
    pub fn take(folder: &Path) -> Result<Self> {
        let file = File::open(folder).doing("open the folder", folder)?;
        let started = Instant::now();
        while let Err(TryLockError::WouldBlock) = file.try_lock() {
            if started.elapsed() > LOCK_TIMEOUT {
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

/// Locks the session of `log`. A missing lock file is made only if `create`.
pub(super) fn lock_session(log: &Path, create: bool) -> Result<SessionLock> {
    lock_as(layout::agent_of(log), log, create)
}

fn lock_as(agent: &dyn Agent, log: &Path, create: bool) -> Result<SessionLock> {
    let message =
        "a running harness has this session open; close it there, or stop the harness, and try again";
    let lock = agent.lock(log, create).doing("take the session's lock", log)?;
    lock.ok_or_else(|| Error::new(ErrorKind::Busy, log, "busy", message))
}

/// Removes a folder that holds at most a lock file which no harness holds.
pub fn remove_unused_folder(folder: &Path) -> Result<()> {
    let files: Vec<_> = sys::entries(folder).map(|(path, _)| path).take(2).collect();
    let mut _lock = None;
    if let [file] = &files[..]
        && let Some(&agent) = agents::ALL.iter().find(|agent| agent.is_lock(file))
    {
        _lock = Some(lock_as(agent, file, false)?);
        drop(fs::remove_file(file));
    }
    fs::remove_dir(folder).doing("remove it", folder)
}

impl Store {
    pub(super) fn ensure_quiet(&self, version: &Version) -> Result<()> {
        let sign = layout::agent_of(&version.path).sign_of_writer(&self.config.rules, version)?;
        let busy = |sign| {
            Error::new(
                ErrorKind::Busy,
                &version.path,
                "busy",
                format!("{sign}; stop the harness and try again"),
            )
        };
        sign.map(busy).map_or(Ok(()), Err)
    }

    /// Fails if a harness has the log's session open, as far as that can be told.
    pub fn ensure_closed(&self, version: &Version) -> Result<()> {
        let _no_other_commit = FolderLock::take(state::parent(&version.path))?;
        lock_session(&version.path, false)?;
        self.ensure_quiet(version)
    }
}
